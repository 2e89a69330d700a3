import { existsSync, readdirSync } from 'node:fs';
import { join, sep } from 'node:path';
import type {} from '@fastify/static';
import { Controller, Get, NotFoundException, Param, Res } from '@nestjs/common';
import { ApiExcludeController } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { Public } from '../http/route';

export const DASHBOARD_ROOT = join(__dirname, '../../../dashboard');

// Event text is untrusted. Were any ever rendered as markup, it could neither run nor send anything anywhere.
const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self' data:",
    "font-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join('; '),
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
};

@ApiExcludeController()
@Controller()
export class DashboardController {
  private readonly files = new Set(
    existsSync(DASHBOARD_ROOT)
      ? readdirSync(DASHBOARD_ROOT, { recursive: true, encoding: 'utf8' }).map((file) => file.replaceAll(sep, '/'))
      : [],
  );

  /** A path that names no file is one of the dashboard's own views. */
  @Public()
  @Get(['admin', 'admin/*'])
  file(@Param('*') path: string | undefined, @Res() reply: FastifyReply): void {
    const file = path?.includes('.') && this.files.has(path) ? path : 'index.html';
    if (file === 'index.html' && path?.startsWith('assets/')) throw new NotFoundException();
    // An asset's name holds a hash of its content.
    if (file.startsWith('assets/')) void reply.header('cache-control', 'public, max-age=31536000, immutable');
    void reply.headers(HEADERS).sendFile(file);
  }
}
