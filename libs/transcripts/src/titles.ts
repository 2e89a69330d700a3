import { limits } from '#domain';
import { asRecord, asText, type Reading } from './formats/reading';

const PROMPT_CODE_POINTS = 100;
/** What agents say in the user's name: tagged context, instructions, notices and slash commands. */
const NOT_A_PROMPT = /^(<[\w-]+[ >]|# AGENTS\.md|Caveat: |\[Request interrupted|\/[\w:-]+$)/;

/** Collects what a conversation has been called. */
export class Titles {
  private prompt: string | undefined;
  private typed: string | undefined;
  private readonly byAgent: string[] = [];
  private readonly byUser: string[] = [];

  see({ isMessage, role, content, typed, title, userTitle }: Reading): void {
    if (isMessage && role === 'user') this.prompt ??= promptOf(content);
    this.typed ??= promptOf(typed);
    note(this.byAgent, title);
    note(this.byUser, userTitle);
  }

  /** The best comes last. An earlier import may have set any of the others. */
  get all(): string[] {
    return [this.prompt, this.typed, ...this.byAgent, ...this.byUser].filter((title) => title !== undefined);
  }
}

function note(titles: string[], value: unknown): void {
  const title = shorten(asText(value) ?? '', limits.titleCodePoints);
  if (title && title !== titles.at(-1)) titles.push(title);
}

function promptOf(content: unknown): string | undefined {
  return [content]
    .flat()
    .map((part) => shorten(asText(part) ?? asText(asRecord(part).text) ?? '', PROMPT_CODE_POINTS))
    .find((text) => text && !NOT_A_PROMPT.test(text));
}

/** One line, without what the API refuses in a title. */
function shorten(text: string, mostCodePoints: number): string {
  const line = text.replace(/[\s\p{Cc}]+/gu, ' ').trim();
  const points = [...line.slice(0, 2 * mostCodePoints + 1).toWellFormed()];
  return points.length > mostCodePoints ? `${points.slice(0, mostCodePoints - 1).join('')}…` : points.join('');
}
