import type { SessionKey } from '@anthropic-ai/claude-agent-sdk';
import { digest } from '../shared/encoding';
import { requireName } from '../shared/options';

/** A project key can be over 200 characters long, which would leave a ref no room for a subpath. */
const MAX_PROJECT_CHARS = 72;
const PLAIN = /^[\w.-]+$/;

/** `<prefix><project>/main/<session>` and `<prefix><project>/sub/<session>/<subpath>`, so that each lists by prefix. */
export class Refs {
  constructor(private readonly prefix: string) {}

  of({ projectKey, sessionId, subpath }: SessionKey): string {
    if (subpath === undefined) return this.mainPrefix(projectKey) + requireName('sessionId', sessionId);
    return this.subPrefix({ projectKey, sessionId }) + requireName('subpath', subpath);
  }

  mainPrefix(projectKey: string): string {
    return `${this.project(projectKey)}/main/`;
  }

  subPrefix({ projectKey, sessionId }: SessionKey): string {
    return `${this.project(projectKey)}/sub/${encodeURIComponent(requireName('sessionId', sessionId))}/`;
  }

  private project(projectKey: string): string {
    requireName('projectKey', projectKey);
    if (projectKey.length <= MAX_PROJECT_CHARS && PLAIN.test(projectKey)) return this.prefix + projectKey;
    return `${this.prefix}${projectKey.slice(-32).replace(/[^\w.-]/g, '-')}~${digest(projectKey)}`;
  }
}
