import type {
  GroupBackend,
  GroupEvents,
  PageRequest,
  ReadRequest,
  StationBackend,
} from '../../backend/backend.js';
import type { FunctionDefinition, SinkDefinition } from '../../backend/pipeline.js';
import type { Outlet, OutletOptions } from '../../backend/producing.js';
import type { Subscription, SubscriptionOptions } from '../../backend/receiving.js';
import type { DeadLetter, RowReference, StationStats } from '../../backend/records.js';
import type { ConsumerPolicy, Position, StationSettings } from '../../backend/settings.js';
import { FrameRows } from '../../frame/frame-rows.js';
import type { Frame } from '../../frame/frame.js';
import { letterAt } from '../../frame/letter-note.js';
import type { Channel } from '../../support/channel.js';
import type { RingstationError } from '../../support/errors.js';
import type { Page, AuthorityCalls } from '../protocol.js';
import { frameOf, type Link } from './link.js';
import { RingOutlet } from './outlet.js';
import type { StationLink } from './station-link.js';
import { MemberSubscription } from './subscription.js';

export class ClientStation implements StationBackend {
  readonly id: number;
  readonly name: string;
  readonly #link: Link;
  readonly #station: StationLink;

  constructor(link: Link, station: StationLink) {
    this.name = station.name;
    this.#link = link;
    this.#station = station;
    this.id = station.handle;
  }

  get settings(): StationSettings {
    return this.#station.settings;
  }

  get schemaId(): number {
    // A plain load: whatever tells this thread that a change has resolved also orders it after the store.
    return this.#station.schemaId[0]!;
  }

  get idsPickPartition(): boolean {
    return this.#station.idsPickPartition;
  }

  get maxPayloadBytes(): number | undefined {
    return this.#station.maxPayloadBytes;
  }

  get endedBy(): RingstationError | undefined {
    return this.#station.endedBy;
  }

  get #writer(): Channel<AuthorityCalls> {
    if (this.endedBy) throw this.endedBy;
    return this.#link.channel;
  }

  outlet(options: OutletOptions): Outlet {
    return new RingOutlet(this.#link, this.#station, options);
  }

  async join(policy: ConsumerPolicy, start: Position, events: GroupEvents): Promise<GroupBackend> {
    const { consumerId } = policy;
    const { channel, groupEvents } = this.#link;
    const joined = this.#writer.ask('join', this.id, policy, start);
    // News of the group may come ahead of the answer.
    groupEvents.set(consumerId, events);
    await joined.catch((error: unknown) => {
      groupEvents.delete(consumerId);
      throw error;
    });
    return {
      setPaused: (paused) => channel.ask('setPaused', consumerId, paused),
      setActivity: (activity) => channel.tell('setActivity', consumerId, activity),

      idle: () => channel.ask('groupIdle', consumerId),
      leave() {
        groupEvents.delete(consumerId);
        channel.tell('leave', consumerId);
      },
    };
  }

  subscribe(options: SubscriptionOptions): Subscription {
    return new MemberSubscription(this.#link, this.#station, options);
  }

  read(request: ReadRequest): Promise<RowReference[]> {
    return browse(
      request,
      (from, limit) => this.#writer.ask('read', this.id, { ...request, from, limit }),
      (frame, row) => ({ rows: new FrameRows(frame, request.partition), row }),
    );
  }

  deadLetters(request: PageRequest): Promise<DeadLetter[]> {
    return browse(
      request,
      (from, limit) => this.#writer.ask('deadLetters', this.id, from - 1, limit),
      letterAt,
    );
  }

  async stats(): Promise<StationStats> {
    return this.#writer.ask('stats', this.id);
  }

  async update(settings: Partial<StationSettings>): Promise<void> {
    return this.#writer.ask('update', this.id, settings);
  }

  async purge(): Promise<void> {
    return this.#writer.ask('purge', this.id);
  }

  async compact(): Promise<void> {
    return this.#writer.ask('compact', this.id);
  }

  async deleteGroup(name: string): Promise<void> {
    return this.#writer.ask('deleteGroup', this.id, name);
  }

  async seekGroup(name: string, position: Position, partition: number | undefined): Promise<void> {
    return this.#writer.ask('seekGroup', this.id, name, position, partition);
  }

  async destroy(): Promise<void> {
    if (this.endedBy?.code !== 'STATION_DESTROYED') await this.#writer.ask('destroy', this.id);
  }

  async attachFunction(definition: FunctionDefinition): Promise<void> {
    return this.#writer.ask('attachFunction', this.id, definition);
  }

  async detachFunction(name: string): Promise<void> {
    return this.#writer.ask('detachFunction', this.id, name);
  }

  async attachSink(definition: SinkDefinition, fromBeginning: boolean): Promise<void> {
    return this.#writer.ask('attachSink', this.id, definition, fromBeginning);
  }

  async detachSink(name: string): Promise<void> {
    return this.#writer.ask('detachSink', this.id, name);
  }

  async resendDeadLetters(ids: number[] | undefined): Promise<number> {
    return this.#writer.ask('resendDeadLetters', this.id, ids);
  }

  async dropDeadLetters(ids: number[] | undefined): Promise<number> {
    return this.#writer.ask('dropDeadLetters', this.id, ids);
  }
}

async function browse<Item>(
  { from, limit, maxBytes }: PageRequest,
  readPage: (from: number, limit: number) => Promise<Page>,
  itemAt: (frame: Frame, row: number) => Item,
): Promise<Item[]> {
  const items: Item[] = [];
  for (let page; items.length < limit && (page = await readPage(from, limit - items.length)).length > 0;) {
    for (const { frame: bytes, fromRow, toRow } of page) {
      const frame = frameOf(bytes);
      for (let row = fromRow; row < toRow; row++) {
        items.push(itemAt(frame, row));
        if ((maxBytes -= frame.payloads.ends[row]! - frame.payloads.startOf(row)) <= 0) return items;
      }
      from = frame.sequence + toRow;
    }
  }
  return items;
}
