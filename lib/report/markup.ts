import type { html } from 'hono/html';

/** What the `html` tag makes. It escapes every value that is not itself `Markup`. */
export type Markup = ReturnType<typeof html>;
