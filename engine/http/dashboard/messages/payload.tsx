import { useMemo, useState } from 'hono/jsx';
import type { WirePayload } from '../../wire.js';
import { bytes } from '../format.js';
import { Button } from '../parts/button.js';
import { bytesOf, hexDump, indentJson, isJson } from './payload-forms.js';

const MAX_COLOURED_PIECES = 2000;

type Form = 'JSON' | 'Text' | 'Hex';

export function Payload({ payload, onDownload }: { payload: WirePayload; onDownload: () => void }) {
  const forms = useMemo(() => formsOf(payload), [payload]);
  const [chosen, choose] = useState<Form | undefined>(undefined);
  const form = chosen ?? forms[0]!;
  const content = useMemo(() => contentOf(payload, form), [payload, form]);
  if (payload.sizeBytes === 0) return <p class="remark">The payload is empty.</p>;
  return (
    <div>
      <div class="tools">
        <div class="segments" role="group" aria-label="Show the payload as">
          {forms.map((name) => (
            <Button isPressed={name === form} onPress={() => choose(name)}>
              {name}
            </Button>
          ))}
        </div>
        <p class="remark">
          {payload.truncated ? `Only the start of ${bytes(payload.sizeBytes)} is shown.` : ''}
        </p>
        <Button onPress={onDownload}>Download</Button>
      </div>
      <pre class={`payload ${form.toLowerCase()}`} tabindex={0} role="group" aria-label="Payload">
        {typeof content === 'string'
          ? content
          : content.map(({ kind, text }) => <span class={kind}>{text}</span>)}
      </pre>
    </div>
  );
}

function formsOf(payload: WirePayload): Form[] {
  if (payload.encoding === 'base64') return ['Hex'];
  return isJson(payload) ? ['JSON', 'Text', 'Hex'] : ['Text', 'Hex'];
}

function contentOf(payload: WirePayload, form: Form) {
  if (form === 'Hex') return hexDump(bytesOf(payload));
  if (form === 'Text') return payload.message;
  const pieces = indentJson(payload.message);
  return pieces.length <= MAX_COLOURED_PIECES ? pieces : pieces.map(({ text }) => text).join('');
}

export function saveAsFile(payload: WirePayload, stem: string): void {
  const link = document.createElement('a');
  // With this type, no browser takes the payload for a page of this origin.
  link.href = URL.createObjectURL(new Blob([bytesOf(payload)], { type: 'application/octet-stream' }));
  link.download = `${stem}.${payload.encoding === 'base64' ? 'bin' : isJson(payload) ? 'json' : 'txt'}`;
  link.click();
  URL.revokeObjectURL(link.href);
}
