import type { PropsWithChildren } from 'hono/jsx';

interface ButtonProps {
  onPress: () => void;
  isOff?: boolean;
  isPressed?: boolean;
  tone?: 'danger' | 'quiet';
  label?: string;
}

/** A button that is off can still hold the focus, which `disabled` would throw back to the top of the page. */
export const Button = ({
  onPress,
  isOff,
  isPressed,
  tone,
  label,
  children,
}: PropsWithChildren<ButtonProps>) => (
  <button
    type="button"
    class={`button ${tone ?? ''}`}
    aria-disabled={isOff ? 'true' : undefined}
    aria-pressed={isPressed === undefined ? undefined : `${isPressed}`}
    aria-label={label}
    title={label}
    onClick={() => isOff || onPress()}
  >
    {children}
  </button>
);
