import { Module } from '@nestjs/common';
import { SessionLists } from '#projections';
import { Storage } from '#runtime';
import { AdminController } from './admin.controller';
import { EventsController } from './events.controller';
import { Pages } from './pages';
import { PrincipalExport } from './principal-export';
import { Projector } from './projector';
import { SessionListing } from './session-listing';
import { SessionsController } from './sessions.controller';

@Module({
  controllers: [EventsController, SessionsController, AdminController],
  providers: [
    Projector,
    Pages,
    SessionListing,
    PrincipalExport,
    { provide: SessionLists, inject: [Storage], useFactory: ({ database }: Storage) => new SessionLists(database) },
  ],
})
export class ReplayModule {}
