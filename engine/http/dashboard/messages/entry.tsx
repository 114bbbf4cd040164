import { type Child, type PropsWithChildren, useState } from 'hono/jsx';
import type { WireMessage } from '../../wire.js';
import type { PageQuery } from '../api.js';
import { bytes, moment } from '../format.js';
import { Icon } from '../parts/icon.js';
import { Alert } from '../parts/notices.js';
import { useLoaded } from './loading.js';
import { Payload, saveAsFile } from './payload.js';

const SHOWN_BYTES = 64 * 1024;

export type Fact = [name: string, value: string];

interface DetailsProps {
  message: WireMessage;
  facts: Fact[];
  fileStem: string;
  /** Reads the same message again, for more of its payload. Undefined if it is gone. */
  reread: (query: PageQuery) => Promise<WireMessage | undefined>;
}

interface EntryProps extends DetailsProps {
  number: string;
  actions?: Child;
}

/** A message or dead letter in a list: one line, which opens. */
export function Entry({ number, actions, children, ...details }: PropsWithChildren<EntryProps>) {
  const [isOpen, setOpen] = useState(false);
  const { time, sizeBytes } = details.message;
  return (
    <li class="entry">
      <div class="line">
        <button type="button" class="summary" aria-expanded={`${isOpen}`} onClick={() => setOpen(!isOpen)}>
          <Icon name="chevron" />
          <b>{number}</b>
          <time class="minor">{moment(time)}</time>
          {children}
          <small class="minor">{bytes(sizeBytes)}</small>
        </button>
        {actions}
      </div>
      {isOpen && <Details {...details} />}
    </li>
  );
}

function Details({ message, facts, fileStem, reread }: DetailsProps) {
  const withPayload = async (previewBytes?: number) => {
    const found = message.truncated ? await reread({ limit: 1, previewBytes }) : message;
    if (!found)
      throw new Error('This message is no longer in the station, so the rest of it cannot be read.');
    return found;
  };
  const longer = useLoaded(() => withPayload(SHOWN_BYTES), []);
  const [downloadError, setDownloadError] = useState<Error | undefined>(undefined);
  const download = () => {
    setDownloadError(undefined);
    withPayload().then((whole) => saveAsFile(whole, fileStem), setDownloadError);
  };

  const error = downloadError ?? longer.error;
  const keyFacts: Fact[] = message.key === undefined ? [] : [['Key', message.key]];
  const headers = Object.entries(message.headers);
  return (
    <div class="details">
      {error && <Alert>{error.message}</Alert>}
      <Payload payload={longer.value ?? message} onDownload={download} />
      <div>
        <Facts facts={[...facts, ['Time', message.time], ...keyFacts]} />
        <h3>{headers.length > 0 ? 'Headers' : 'No headers'}</h3>
        <Facts facts={headers} />
      </div>
    </div>
  );
}

const Facts = ({ facts }: { facts: Fact[] }) => (
  <dl class="facts">
    {facts.map(([name, value]) => (
      <>
        <dt>{name}</dt>
        <dd>{value}</dd>
      </>
    ))}
  </dl>
);
