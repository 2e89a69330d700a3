import { Monitor, Moon, Sun } from 'lucide-react';
import { useState } from 'react';
import { Segmented } from '../ui/controls';

const STORAGE_KEY = 'sessionlog.theme';
const THEMES = [
  { value: 'system', caption: 'Follow the system', icon: Monitor },
  { value: 'light', caption: 'Light', icon: Sun },
  { value: 'dark', caption: 'Dark', icon: Moon },
];

const savedTheme = () => localStorage.getItem(STORAGE_KEY) ?? 'system';

export function applyTheme(): void {
  document.documentElement.dataset.theme = savedTheme();
}

export function ThemeSwitch() {
  const [theme, setTheme] = useState(savedTheme);
  const choose = (chosen: string) => {
    localStorage.setItem(STORAGE_KEY, chosen);
    applyTheme();
    setTheme(chosen);
  };
  return <Segmented label="Theme" options={THEMES} value={theme} onChange={choose} />;
}
