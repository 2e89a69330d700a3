import { createRoot } from 'react-dom/client';
import { App } from './shell/app';
import { applyTheme } from './shell/theme';
import { findToken } from './shell/token';
import './styles/index.css';

findToken();
applyTheme();

const root = document.getElementById('root');
if (root) createRoot(root).render(<App />);
