import { render } from 'preact';
import { App } from './app.tsx';
import { takeToken } from './state/token.ts';

takeToken();
// Pasting the link into a tab that already shows the page changes only the fragment.
addEventListener('hashchange', takeToken);
const holder = document.getElementById('app');
if (holder) render(<App />, holder);
