import { useState } from 'hono/jsx';
import type { WireMessage } from '../../wire.js';
import { type PageQuery, readMessages } from '../api.js';
import { counted, whole } from '../format.js';
import type { Station } from '../live/figures.js';
import { Button } from '../parts/button.js';
import { Card } from '../parts/card.js';
import { Alert, Loading, Placeholder } from '../parts/notices.js';
import { Entry } from './entry.js';
import { fillPage, PAGE_LENGTH, useLoadedPage } from './loading.js';
import { bytesOf, hexOf } from './payload-forms.js';

interface View {
  partition: number;
  archived: boolean;
  /** Undefined for the newest page. */
  from?: number | undefined;
}

/** A page stays as it is while messages arrive, so that it can be read. */
export function MessageBrowser({ station }: { station: Station }) {
  const [view, setView] = useState<View>({ partition: 1, archived: false });
  const { partition, archived } = view;
  const live = station.partitions[partition - 1] ?? station.partitions[0]!;
  const [first, last] = archived ? [1, live.firstSequence - 1] : [live.firstSequence, live.lastSequence];
  const goTo = (from?: number) => setView({ partition, archived, from });

  const read = async (from: number, query: PageQuery) => {
    const { messages, next } = await readMessages(station.name, { ...query, partition, from, archived });
    return { items: messages, next };
  };
  const start = view.from ?? Math.max(1, last - PAGE_LENGTH + 1);
  const { value: messages, error } = useLoadedPage(() => fillPage(start, read), view, last);

  const [top, bottom] = [messages?.[0]?.sequence, messages?.at(-1)?.sequence];
  // Drops leave gaps in the sequence, so a page may begin later than it was asked to.
  const earliest = Math.min(view.from ?? Infinity, top ?? last + 1);
  const isAtStart = earliest <= first;
  return (
    <Card title="Messages" tools={<Place station={station} view={view} onView={setView} />}>
      <div class="pager">
        <p>
          {top === undefined ? '' : `${whole(top)}–${whole(bottom)} · `}
          {archived ? 'archive' : `${counted(live.messages, 'message')} in partition ${partition}`}
        </p>
        <div class="segments">
          <Button isOff={isAtStart} onPress={() => goTo(1)}>
            Oldest
          </Button>
          <Button isOff={isAtStart} onPress={() => goTo(Math.max(1, earliest - PAGE_LENGTH))}>
            Older
          </Button>
          <Button isOff={bottom === undefined || bottom >= last} onPress={() => goTo(bottom! + 1)}>
            Newer
          </Button>
          <Button onPress={() => goTo()}>Newest</Button>
        </div>
      </div>
      {error && <Alert>{error.message}</Alert>}
      {!messages && !error && <Loading />}
      {messages?.length === 0 && (
        <Placeholder icon="inbox" title="No messages here">
          {last >= first
            ? 'There are none from that sequence on.'
            : 'None has come yet, or retention has removed them all.'}
        </Placeholder>
      )}
      <ol class="entries">
        {messages?.map((message) => (
          <Entry
            key={`${message.partition} ${message.sequence}`}
            number={whole(message.sequence)}
            message={message}
            facts={[
              ['Partition', whole(message.partition)],
              ['Sequence', whole(message.sequence)],
            ]}
            fileStem={`${station.name}-${message.partition}-${message.sequence}`}
            reread={async (query) =>
              (await read(message.sequence, query)).items.find(
                ({ sequence }) => sequence === message.sequence,
              )
            }
          >
            <Preview message={message} />
          </Entry>
        ))}
      </ol>
    </Card>
  );
}

function Place({ station, view, onView }: { station: Station; view: View; onView: (view: View) => void }) {
  const read = (form: HTMLFormElement, isJump: boolean) => {
    const fields = new FormData(form);
    onView({
      partition: Number(fields.get('partition') ?? 1),
      archived: fields.has('archived'),
      from: (isJump && Number(fields.get('from'))) || undefined,
    });
  };
  const choose = ({ target }: Event) => read((target as HTMLInputElement).form!, false);
  return (
    <form
      class="tools"
      onSubmit={(event) => (event.preventDefault(), read(event.target as HTMLFormElement, true))}
    >
      {station.options.tieredStorageEnabled && (
        <label key="archived">
          <input type="checkbox" name="archived" checked={view.archived} onChange={choose} />
          Archive
        </label>
      )}
      {station.partitions.length > 1 && (
        <select name="partition" aria-label="Partition" onChange={choose}>
          {station.partitions.map(({ partition }) => (
            <option value={partition}>{`Partition ${partition}`}</option>
          ))}
        </select>
      )}
      <input
        type="number"
        name="from"
        min={1}
        max={Number.MAX_SAFE_INTEGER}
        aria-label="Go to sequence"
        placeholder="Sequence"
        required
      />
      <button class="button">Go</button>
    </form>
  );
}

const Preview = ({ message }: { message: WireMessage }) => (
  <>
    {message.key !== undefined && <span class="badge minor">{message.key}</span>}
    <code>{message.encoding === 'utf8' ? message.message : hexOf(bytesOf(message).subarray(0, 64))}</code>
  </>
);
