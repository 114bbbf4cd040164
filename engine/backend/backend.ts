// What the API asks of a backend. Messages move in batches, and no call made per message leaves the thread.
import type { MessagePort } from 'node:worker_threads';
import type { RingstationError } from '../support/errors.js';
import type {
  FunctionDefinition,
  HopListener,
  SchemaInfo,
  SchemaSource,
  SchemaVersion,
  SinkDefinition,
} from './pipeline.js';
import type { Outlet, OutletOptions } from './producing.js';
import type { Subscription, SubscriptionOptions } from './receiving.js';
import type { DeadLetter, RowReference, StationStats } from './records.js';
import type { ConsumerPolicy, Position, StationSettings } from './settings.js';

/** What another thread needs to reach the same backend. `port` goes in the transfer list. */
export interface BackendHandle {
  port: MessagePort;
}

export interface PoolThreadWatch {
  /** Called when the thread must be replaced. */
  onStuck: () => void;
  /** Called once it has stopped, with the consumers that have suspects: messages that may have ended it. */
  onEnded: (consumerIds: string[]) => void;
}

export interface Backend {
  /** Why the backend can no longer be used. */
  readonly endedBy: RingstationError | undefined;
  /** False once it has ended, and while it is reconnecting. */
  readonly isConnected: boolean;
  /** Creates the station with `settings` if it is missing. */
  openStation(name: string, settings: StationSettings): Promise<StationBackend>;
  /** Undefined if there is no such station. */
  findStation(name: string): Promise<StationBackend | undefined>;
  stationNames(): Promise<string[]>;
  /** Also one that cannot be opened. False if there is no such station. */
  destroyStation(name: string): Promise<boolean>;
  share(poolThread?: PoolThreadWatch): BackendHandle;
  createSchema(source: SchemaSource): Promise<SchemaInfo>;
  activateSchema(name: string, version: number): Promise<SchemaInfo>;
  schemas(): Promise<SchemaInfo[]>;
  /** Any id that a station or a message has named. */
  schema(id: number): SchemaVersion;
  /** Only the thread that opened the backend is asked to run hops. */
  watchHops(listener: HopListener): void;
  /** Says why the pool cannot run a consumer or a hop, or that it can again. */
  reportFault(consumerId: string, error: string | undefined): void;
  /** Says that this thread has the code of more than one consumer or function chain. */
  reportSharedThread(): void;
  idle(): Promise<void>;
  /** From now on messages are stored whatever the caps, so that closing cannot hang on them. */
  prepareToClose(timeoutMs: number): void;
  /** Takes no more messages, and lets functions and sinks finish those that were accepted, unless they are blocked. */
  finishWork(timeoutMs: number): Promise<void>;
  close(timeoutMs: number): Promise<void>;
}

export interface PageRequest {
  from: number;
  limit: number;
  /** The page ends with the message whose payload reaches this. */
  maxBytes: number;
}

export interface ReadRequest extends PageRequest {
  partition: number;
  archived: boolean;
}

export interface StationBackend {
  /** The same on every thread. A station that is made again under the same name gets another. */
  readonly id: number;
  readonly name: string;
  readonly settings: StationSettings;
  /** The schema version that messages must pass now, or 0. A change is seen on every thread before it resolves. */
  readonly schemaId: number;
  /** Set where ids are remembered by partition, so that a message with an id must always go to the same one. */
  readonly idsPickPartition: boolean;
  /** On JetStream, the server's limit for a message with its headers. */
  readonly maxPayloadBytes: number | undefined;
  /** Why the station can no longer be used. */
  readonly endedBy: RingstationError | undefined;

  outlet(options: OutletOptions): Outlet;
  /** Creates the group at `start` if it is missing. */
  join(policy: ConsumerPolicy, start: Position, events: GroupEvents): Promise<GroupBackend>;
  subscribe(options: SubscriptionOptions): Subscription;

  read(request: ReadRequest): Promise<RowReference[]>;
  stats(): Promise<StationStats>;
  update(settings: Partial<StationSettings>): Promise<void>;
  purge(): Promise<void>;
  compact(): Promise<void>;
  deleteGroup(name: string): Promise<void>;
  /** Without a partition, in all of them. */
  seekGroup(name: string, position: Position, partition: number | undefined): Promise<void>;
  destroy(): Promise<void>;

  attachFunction(definition: FunctionDefinition): Promise<void>;
  detachFunction(name: string): Promise<void>;
  attachSink(definition: SinkDefinition, fromBeginning: boolean): Promise<void>;
  detachSink(name: string): Promise<void>;

  deadLetters(request: PageRequest): Promise<DeadLetter[]>;
  /** Both take undefined for all, and resolve to how many there were. */
  resendDeadLetters(ids: number[] | undefined): Promise<number>;
  dropDeadLetters(ids: number[] | undefined): Promise<number>;
}

export interface GroupEvents {
  deadLetter(letter: DeadLetter): void;
  ended(reason: RingstationError): void;
}

/** `Backend.idle` waits for the consumers that are running. One that is attached may be fetching. */
export type Activity = 'attached' | 'running' | 'stopped';

/** One consumer's hold on its group, across all of the consumer's subscriptions. */
export interface GroupBackend {
  setPaused(paused: boolean): Promise<void>;
  setActivity(activity: Activity): void;

  idle(): Promise<void>;
  /** Stops the events. */
  leave(): void;
}
