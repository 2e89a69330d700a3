import { AddBlobs1798500000100 } from './add-blobs';
import { AddChats1798400000000 } from './add-chats';
import { AddFeed1798600000000 } from './add-feed';
import { AddSearch1798600100000 } from './add-search';
import { AddSqlViews1798600200000 } from './add-sql-views';
import { AddTenantShares1798300000000 } from './add-tenant-shares';
import { CreateCommitFunctions1798100000000 } from './create-commit-functions';
import { CreateMendingTables1798200000000 } from './create-mending-tables';
import { CreateProjections1798000000000 } from './create-projections';
import { IndexStandIns1798500000000 } from './index-stand-ins';
import { OpenCommitRanges1798700000000 } from './open-commit-ranges';

/** The `migrations` table lists those that have run, and so is the tables' format version. */
export const migrations = [
  CreateProjections1798000000000,
  CreateCommitFunctions1798100000000,
  CreateMendingTables1798200000000,
  AddTenantShares1798300000000,
  AddChats1798400000000,
  IndexStandIns1798500000000,
  AddBlobs1798500000100,
  AddFeed1798600000000,
  AddSearch1798600100000,
  AddSqlViews1798600200000,
  OpenCommitRanges1798700000000,
];
