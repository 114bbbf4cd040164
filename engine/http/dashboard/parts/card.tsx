import type { Child, PropsWithChildren } from 'hono/jsx';

export const Card = ({ title, tools, children }: PropsWithChildren<{ title: string; tools?: Child }>) => (
  <section class="card" aria-label={title}>
    <header>
      <h2>{title}</h2>
      {tools}
    </header>
    {children}
  </section>
);
