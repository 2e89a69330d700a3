import { skipToken, useMutation, useQuery } from '@tanstack/react-query';
import { Download, File, Link2, LoaderCircle } from 'lucide-react';
import { useState } from 'react';
import { useApi } from '../shell/api';
import { save } from '../ui/download';
import { bytes, plural } from '../ui/format';
import { blobFacts, contentOf, statedFacts } from './file-content';
import { imageTypeOf, type Attached } from './files';
import { Fold, useOpened } from './fold';
import { useShownSession } from './shown-session';

/** Each blob that is shown is an audited call, and an event may name a hundred. */
const FIRST_FILES = 6;
/** Scrolling to and fro should not fetch an image again. */
const KEPT_MS = 60_000;

export function Files({ id, files }: { id: string; files: readonly Attached[] }) {
  const list = (from: number, to?: number) => (
    <div className="files">
      {files.slice(from, to).map((file, index) => (
        <FileView key={index} id={`${id}.file ${from + index}`} file={file} />
      ))}
    </div>
  );
  return (
    <>
      {list(0, FIRST_FILES)}
      {files.length > FIRST_FILES && (
        <Fold id={`${id}.files`} faint summary={plural(files.length - FIRST_FILES, 'more file')}>
          {() => list(FIRST_FILES)}
        </Fold>
      )}
    </>
  );
}

function FileView({ id, file }: { id: string; file: Attached }) {
  const api = useApi();
  const { view } = useShownSession();
  const { source } = file;
  const blob = 'blob' in source ? source.blob : undefined;
  const mayBeImage = file.mediaType === undefined || imageTypeOf(file.mediaType) !== undefined;
  const fetched = useQuery({
    queryKey: ['blob', view.principal, view.ref, blob],
    queryFn: blob && mayBeImage ? ({ signal }) => blobFacts(api, view, blob, signal) : skipToken,
    staleTime: Infinity,
    gcTime: KEPT_MS,
  });
  const [broken, setBroken] = useState(false);
  const [large, setLarge] = useOpened(id);
  const facts = fetched.data ?? statedFacts(file);
  const name = file.name ?? blob?.slice(0, 12) ?? 'file';
  const download = useMutation({
    mutationFn: async (stored: Parameters<typeof contentOf>[2]) => save(await contentOf(api, view, stored), name),
  });
  const fault = (download.error ?? fetched.error)?.message ?? (broken && 'This is not the image that it claims to be.');

  return (
    <figure className="file">
      {facts.image && !broken && (
        <button type="button" title="Enlarge" aria-pressed={large} onClick={() => setLarge(!large)}>
          <img src={facts.image} alt={name} onError={() => setBroken(true)} />
        </button>
      )}
      <figcaption>
        {fetched.isLoading ? <LoaderCircle className="spin" /> : 'url' in source ? <Link2 /> : <File />}
        <bdi className="clip name" title={blob}>
          {name}
        </bdi>
        <span className="muted clip">
          {[facts.mediaType, facts.bytes !== undefined && bytes(facts.bytes)].filter(Boolean).join(' · ')}
        </span>
        {!('url' in source) && (
          <button
            type="button"
            className="quiet"
            title={`Download ${name}`}
            onClick={() => download.isPending || download.mutate(source)}
          >
            {download.isPending ? <LoaderCircle className="spin" /> : <Download />}
          </button>
        )}
      </figcaption>
      {'url' in source && (
        <p className="muted clip" title={source.url}>
          Not stored here, and not fetched: <code>{source.url}</code>
        </p>
      )}
      {fault && (
        <p className="fault" role="alert">
          {fault}
        </p>
      )}
    </figure>
  );
}
