import { type PropsWithChildren, useLayoutEffect, useRef } from 'hono/jsx';

interface ConfirmProps {
  question: string;
  verb: string;
  isDestructive: boolean;
  onAnswer: (isConfirmed: boolean) => void;
}

/** A modal question. The focus starts on Cancel, and the browser puts it back afterwards. */
export function Confirm({
  question,
  verb,
  isDestructive,
  onAnswer,
  children,
}: PropsWithChildren<ConfirmProps>) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current!.showModal(), []);
  return (
    <dialog
      ref={dialog}
      aria-label={question}
      onClose={() => onAnswer(dialog.current!.returnValue === 'yes')}
    >
      <h2>{question}</h2>
      <p>{children}</p>
      <form method="dialog">
        <button class="button">Cancel</button>
        <button class={isDestructive ? 'button primary danger' : 'button primary'} value="yes">
          {verb}
        </button>
      </form>
    </dialog>
  );
}
