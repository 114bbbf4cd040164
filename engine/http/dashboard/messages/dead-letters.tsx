import { useRef, useState } from 'hono/jsx';
import type { WireDeadLetter } from '../../wire.js';
import { type LetterAction, type PageQuery, readDeadLetters, settleDeadLetters } from '../api.js';
import { counted, whole } from '../format.js';
import type { Station } from '../live/figures.js';
import { Button } from '../parts/button.js';
import { Card } from '../parts/card.js';
import { Confirm } from '../parts/confirm.js';
import { Alert, Loading, Placeholder } from '../parts/notices.js';
import { Entry, type Fact } from './entry.js';
import { fillPage, PAGE_LENGTH, useLoadedPage } from './loading.js';

const WORDS = {
  resend: {
    verb: 'Resend',
    done: 'Resent',
    effect: 'A letter goes back to the step that failed it, with a fresh delivery count.',
  },
  drop: {
    verb: 'Drop',
    done: 'Dropped',
    effect: 'A dropped letter is deleted, with its payload. This cannot be undone.',
  },
};

const STEP_NOUNS: Partial<Record<WireDeadLetter['kind'], string>> = { poison: 'group', routing: 'sink' };

interface Settlement {
  action: LetterAction;
  /** Undefined for all. */
  id?: number | undefined;
}

export function DeadLetters({ station: { name, deadLetters: count } }: { station: Station }) {
  // The `after` of each page up to this one. A new list, even an equal one, loads the page anew.
  const [trail, setTrail] = useState([0]);
  const [pending, setPending] = useState<Settlement | undefined>(undefined);
  const [outcome, setOutcome] = useState<string | Error>('');
  const status = useRef<HTMLParagraphElement>(null);

  const read = async (after: number, query: PageQuery) => {
    const { deadLetters, next } = await readDeadLetters(name, { ...query, after });
    return { items: deadLetters, next };
  };
  const { value: letters, error } = useLoadedPage(() => fillPage(trail.at(-1)!, read), trail, count);

  const turnTo = (pages: number[]) => (setOutcome(''), setTrail(pages));
  const carryOut = async ({ action, id }: Settlement) => {
    try {
      const settled = await settleDeadLetters(name, action, id === undefined ? { all: true } : { ids: [id] });
      setOutcome(`${WORDS[action].done} ${counted(settled.count, 'dead letter')}.`);
      setTrail(id === undefined ? [0] : [...trail]);
      // The button that has the focus is about to go.
      status.current?.focus({ preventScroll: true });
    } catch (failure) {
      setOutcome(failure as Error);
    }
  };
  const buttons = (id?: number) =>
    (['resend', 'drop'] as const).map((action) => (
      <Button
        tone={action === 'drop' ? 'danger' : undefined}
        label={id === undefined ? undefined : `${WORDS[action].verb} dead letter ${id}`}
        isOff={id === undefined && count === 0}
        onPress={() => setPending({ action, id })}
      >
        {WORDS[action].verb + (id === undefined ? ' all' : '')}
      </Button>
    ));

  const failure = outcome instanceof Error ? outcome : error;
  return (
    <Card title="Dead letters" tools={<div class="tools">{buttons()}</div>}>
      <div class="pager">
        <p ref={status} tabindex={-1} role="status">
          {(typeof outcome === 'string' && outcome) || 'Oldest first'}
        </p>
        <div class="segments">
          <Button isOff={trail.length === 1} onPress={() => turnTo(trail.slice(0, -1))}>
            Older
          </Button>
          <Button
            isOff={letters?.length !== PAGE_LENGTH || count <= PAGE_LENGTH}
            onPress={() => turnTo([...trail, letters!.at(-1)!.id])}
          >
            Newer
          </Button>
          <Button onPress={() => turnTo([...trail])}>Refresh</Button>
        </div>
      </div>
      {failure && <Alert>{failure.message}</Alert>}
      {!letters && !error && <Loading />}
      {letters?.length === 0 && (
        <Placeholder icon="check" title={trail.length > 1 ? 'No newer dead letters' : 'No dead letters'}>
          A message that runs out of deliveries, or fails a schema, function or sink, waits here with the
          reason.
        </Placeholder>
      )}
      <ol class="entries">
        {letters?.map((letter) => (
          <Entry
            key={letter.id}
            number={`#${letter.id}`}
            message={letter}
            facts={factsOf(letter)}
            fileStem={`${name}-dead-letter-${letter.id}`}
            reread={async (query) =>
              (await read(letter.id - 1, query)).items.find(({ id }) => id === letter.id)
            }
            actions={buttons(letter.id)}
          >
            <span class="badge minor">{letter.group ? `${letter.kind} · ${letter.group}` : letter.kind}</span>
            <span class="reason">{letter.reason}</span>
          </Entry>
        ))}
      </ol>
      {pending && (
        <Confirm
          question={`${WORDS[pending.action].verb} ${pending.id === undefined ? `all dead letters of ${name}` : `dead letter #${pending.id}`}?`}
          verb={WORDS[pending.action].verb}
          isDestructive={pending.action === 'drop'}
          onAnswer={(isConfirmed) => (setPending(undefined), isConfirmed && void carryOut(pending))}
        >
          {pending.id === undefined &&
            `It has ${whole(count)} now, and any that come before you confirm are included. `}
          {WORDS[pending.action].effect}
        </Confirm>
      )}
    </Card>
  );
}

function factsOf({ reason, kind, group, deliveries, partition, sequence }: WireDeadLetter): Fact[] {
  return [
    ['Reason', reason],
    ['Failed at', group ? `${STEP_NOUNS[kind] ?? kind} ${group}` : kind],
    ['Deliveries', whole(deliveries)],
    ['Origin', sequence > 0 ? `partition ${partition}, sequence ${whole(sequence)}` : 'never stored'],
  ];
}
