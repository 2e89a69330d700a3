import { useQueryClient } from '@tanstack/react-query';
import { Search } from 'lucide-react';
import { useEffect, useRef, type ReactNode } from 'react';
import { useSearch } from 'wouter/use-browser-location';
import { changeQuery, queryOf } from '../shell/address';

const fieldsOf = (form: HTMLFormElement | null) => [...(form?.querySelectorAll<HTMLInputElement>('[name]') ?? [])];

// A time is typed in the reader's zone, but travels in UTC, so that a shared link means the same everywhere.
const holdsTime = (field: HTMLInputElement) => field.type === 'datetime-local';
const read = (field: HTMLInputElement) =>
  holdsTime(field) && field.value ? new Date(field.value).toISOString() : field.value;

function write(field: HTMLInputElement, value = '') {
  const at = new Date(value);
  const minutes = Math.floor(at.getTime() / 60_000) - at.getTimezoneOffset();
  if (holdsTime(field) && value) field.valueAsNumber = minutes * 60_000;
  else field.value = value;
}

/**
 * A form whose fields mirror the address's query, by name. It searches on Enter or on a choice, and not on each
 * keystroke, because each search is an audited call.
 */
export function Filters({ verb = 'Search', children }: { verb?: string; children: ReactNode }) {
  const form = useRef<HTMLFormElement>(null);
  const search = useSearch();
  const cache = useQueryClient();
  useEffect(() => {
    const query = new URLSearchParams(search);
    const fields = fieldsOf(form.current);
    for (const field of fields) {
      const namesakes = fields.filter(({ name }) => name === field.name);
      write(field, query.getAll(field.name).filter(Boolean)[namesakes.indexOf(field)]);
    }
  }, [search]);

  return (
    <form
      ref={form}
      className="filters"
      role="search"
      onChange={(event) => event.target instanceof HTMLSelectElement && event.currentTarget.requestSubmit()}
      onSubmit={(event) => {
        event.preventDefault();
        const values = fieldsOf(event.currentTarget).map((field) => [field.name, read(field)]);
        const before = location.search;
        changeQuery({ ...queryOf(new URLSearchParams(values)), after: null });
        // The same search again is a wish for today's answer.
        if (location.search === before) void cache.invalidateQueries();
      }}
    >
      {children}
      <button className="button">
        <Search /> {verb}
      </button>
    </form>
  );
}
