import type { INestApplication } from '@nestjs/common';
import { DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import { version } from 'sessionlog/package.json';
import { namedSchemas } from '#contracts';

/** The document at /openapi.json, and its page at /docs. It is built when it is first asked for. */
export function serveOpenApi(app: INestApplication): void {
  const build = () => {
    const base = new DocumentBuilder()
      .setTitle('sessionlog')
      .setDescription(
        "The session log for AI-agent platforms: append a session's events, then resume, follow and replay them.",
      )
      .setVersion(version)
      .addBearerAuth()
      .build();
    const document = SwaggerModule.createDocument(app, base);
    return { ...document, components: { ...document.components, schemas: namedSchemas() } };
  };
  SwaggerModule.setup('docs', app, build, {
    jsonDocumentUrl: 'openapi.json',
    raw: ['json'],
    customSiteTitle: 'sessionlog API',
    // By default the page sends the document's URL to a validator on the internet.
    swaggerOptions: { validatorUrl: null },
  });
}
