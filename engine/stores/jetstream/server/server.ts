import { setTimeout as sleep } from 'node:timers/promises';
import { jetstreamManager, type ApiError, type JetStreamManager } from '@nats-io/jetstream';
import { RequestError, type Msg, type NatsConnection } from '@nats-io/transport-node';
import type { ServerSettings } from '../../../protocol/settings.js';
import { brokerClosed, messageOf, RingstationError } from '../../../support/errors.js';
import { Deferred, ignore } from '../../../support/promises.js';
import { steadyMs, within } from '../../../support/time.js';
import { connectionError, dial } from './dial.js';
import { CATALOG } from './names.js';
import { API, apiCodeOf, refusalIn } from './refusals.js';

interface ServerEvents {
  connected(isUp: boolean): void;
  /** The connection has ended for good, and not by `close`. */
  lost(reason: RingstationError): void;
  warn(message: string): void;
}

const REQUEST_TIMEOUT_MS = 3000;
const OTHERS_TIMEOUT_MS = 1000;

/** Long enough for a cluster to elect new leaders. */
export const PATIENCE_MS = 30_000;

const apiPrefixOf = ({ domain }: ServerSettings): string => (domain ? `$JS.${domain}.API` : '$JS.API');

/** One connection to JetStream. */
export class Server {
  readonly connection: NatsConnection;
  readonly manager: JetStreamManager;
  /** For a whole message, with its headers. */
  readonly maxPayloadBytes: number;
  /** Whether JetStream runs on several servers. */
  isClustered: boolean;
  readonly version: string;
  readonly apiPrefix: string;
  readonly settings: ServerSettings;
  isUp = true;
  /** Requests and flushes that are under way. */
  openCount = 0;
  /** Requests that have succeeded, and messages that have been confirmed. */
  answerCount = 0;
  endedBy: RingstationError | undefined;
  readonly events: ServerEvents;
  readonly #ended = new Deferred<void>();

  private constructor(
    settings: ServerSettings,
    events: ServerEvents,
    connection: NatsConnection,
    manager: JetStreamManager,
  ) {
    this.settings = settings;
    this.events = events;
    this.connection = connection;
    this.manager = manager;
    this.apiPrefix = apiPrefixOf(settings);
    this.maxPayloadBytes = connection.info!.max_payload;
    this.version = connection.info!.version;
    this.isClustered = connection.info!.cluster !== undefined;
  }

  static async open(settings: ServerSettings, events: ServerEvents): Promise<Server> {
    const connection = await dial(settings);
    const manager = await jetstreamManager(connection, {
      checkAPI: false,
      timeout: REQUEST_TIMEOUT_MS,
      apiPrefix: apiPrefixOf(settings),
    });
    const server = new Server(settings, events, connection, manager);
    try {
      await Promise.all([server.#checkJetStream(), server.#learnIfClustered()]);
    } catch (error) {
      await server.close();
      throw error;
    }
    void server.#watch();
    return server;
  }

  isAtLeast(version: string): boolean {
    return this.version.localeCompare(version, 'en', { numeric: true }) >= 0;
  }

  /** Repeats the request while the cluster cannot answer, so it must be safe to repeat. */
  async ask<Answer>(request: (manager: JetStreamManager) => Promise<Answer>): Promise<Answer> {
    return (await this.askUnless([], request))!;
  }

  /** The same, and undefined if JetStream answers with one of these error numbers. */
  async askUnless<Answer>(
    codes: number[],
    request: (manager: JetStreamManager) => Promise<Answer>,
  ): Promise<Answer | undefined> {
    const answer = await this.#counted(this.#repeat(codes, request));
    this.answerCount++;
    return answer;
  }

  #counted<Result>(work: Promise<Result>): Promise<Result> {
    this.openCount++;
    return work.finally(() => this.openCount--);
  }

  async #repeat<Answer>(
    codes: number[],
    request: (manager: JetStreamManager) => Promise<Answer>,
  ): Promise<Answer | undefined> {
    const deadlineMs = steadyMs() + PATIENCE_MS;
    for (let waitMs = 25; ; waitMs = Math.min(2 * waitMs, 500)) {
      if (this.endedBy) throw this.endedBy;
      let problem = 'the connection is down';
      try {
        if (this.isUp) return await request(this.manager);
      } catch (error) {
        if (codes.includes(apiCodeOf(error)!)) return undefined;
        const refusal = this.refusalIn(error);
        if (refusal) throw refusal;
        problem = messageOf(error);
      }
      if (this.endedBy) continue;
      if (steadyMs() > deadlineMs) throw this.unreachable(problem);
      await sleep(waitMs);
    }
  }

  refusalIn(error: unknown): RingstationError | undefined {
    return refusalIn(error, this.maxPayloadBytes);
  }

  unreachable(problem: string): RingstationError {
    const message = `JetStream at ${this.settings.servers.join(', ')} does not answer (${problem}). Check that most of its servers are running.`;
    return new RingstationError('CONNECTION_FAILED', message);
  }

  /** For what needs no answer. While the connection is down, it is lost. */
  tell(subject: string, text: string, reply?: string): void {
    if (this.isUp && !this.connection.isClosed()) this.connection.publish(subject, text, { reply });
  }

  /** What another process answers on the subject, if one listens there. */
  async askOthers(subject: string): Promise<string | undefined> {
    return this.connection.request(subject, '', { timeout: OTHERS_TIMEOUT_MS }).then(
      (reply) => reply.string(),
      () => undefined,
    );
  }

  /** Answers `askOthers` until the result is called. */
  answer(subject: string, text: string): () => void {
    return this.listen(subject, ({ reply }) => {
      if (reply) this.tell(reply, text);
    });
  }

  /** Until the result is called. A closed connection hears nothing. */
  listen(subject: string, hear: (message: Msg) => void): () => void {
    if (this.connection.isClosed()) return ignore;
    const subscription = this.connection.subscribe(subject, {
      callback: (error, message) => {
        if (!error) hear(message);
      },
    });
    return () => subscription.unsubscribe();
  }

  /** Resolves when the server has had all that was sent, or cannot be reached. */
  async flush(): Promise<void> {
    if (!this.isUp || this.endedBy) return;
    const flushed = Promise.race([this.connection.flush().catch(ignore), this.#ended.promise]);
    await this.#counted(within(REQUEST_TIMEOUT_MS, flushed));
  }

  async close(): Promise<void> {
    await this.flush();
    this.end(brokerClosed());
  }

  /** Fails every request, and drops the connection. A stalled server may never let it close, so nothing waits for that. */
  end(reason: RingstationError): void {
    this.endedBy ??= reason;
    this.#ended.resolve();
    void this.connection.close().catch(ignore);
  }

  /** The same, for a broker that is not closing, and so has to hear of it. */
  giveUp(reason: RingstationError): void {
    if (this.endedBy) return;
    this.end(reason);
    this.events.lost(reason);
  }

  async #checkJetStream(): Promise<void> {
    const { domain } = this.settings;
    const lacks = (what: string): RingstationError =>
      new RingstationError(
        'JETSTREAM_UNAVAILABLE',
        `The NATS server at ${this.connection.getServer()} ${what}.`,
      );
    if (!this.isAtLeast('2.9')) throw lacks(`is version ${this.version}, and Ringstation needs 2.9 or later`);
    try {
      await this.manager.getAccountInfo();
    } catch (error) {
      const refusal = this.refusalIn(error);
      if (refusal?.code === 'AUTH_FAILED') throw refusal;
      const { cause = error } = error as Error;
      const isUnserved = cause instanceof RequestError && cause.isNoResponders();
      if (domain && isUnserved) throw lacks(`knows no JetStream in the domain "${domain}". Check that name`);
      // A cluster that is electing its leader answers soon.
      const isOff =
        (isUnserved && !this.connection.info!.jetstream) ||
        [API.notEnabled, API.notForAccount].includes(apiCodeOf(cause)!);
      if (isOff)
        throw lacks(
          'has no JetStream for this account. Start it with --jetstream, enable it for the account, or name its domain',
        );
    }
  }

  /**
   * A lone leaf node greets as a cluster does, and a domain's JetStream is on other servers than the one that greets.
   * So JetStream is asked for something that only a cluster does, to a stream that does not exist.
   */
  async #learnIfClustered(): Promise<void> {
    const subject = `${this.apiPrefix}.STREAM.LEADER.STEPDOWN.${CATALOG}_absent`;
    try {
      const reply = await this.connection.request(subject, '', { timeout: REQUEST_TIMEOUT_MS });
      this.isClustered = reply.json<{ error?: ApiError }>().error?.err_code !== API.notClustered;
    } catch {
      // A cluster without a leader is silent, and a user may lack the permission. The greeting then decides.
      this.isClustered ||= this.settings.domain !== undefined;
    }
  }

  async #watch(): Promise<void> {
    const events = this.events;
    for await (const status of this.connection.status()) {
      if (status.type === 'error') events.warn(`The NATS server reports: ${status.error.message}`);
      if (status.type !== 'disconnect' && status.type !== 'reconnect') continue;
      this.isUp = status.type === 'reconnect';
      events.connected(this.isUp);
      events.warn(
        `${this.isUp ? 'Connected again to' : 'Lost the connection to'} the NATS server at ${status.server}.`,
      );
    }
    const error = await this.connection.closed();
    this.isUp = false;
    this.giveUp(connectionError(this.settings, error ?? 'the connection was closed'));
  }
}
