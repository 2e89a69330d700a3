import { parentPort, workerData } from 'node:worker_threads';
import { inspectData, type Inspection } from './inspect-data';

parentPort?.postMessage(inspectData(workerData as Inspection));
