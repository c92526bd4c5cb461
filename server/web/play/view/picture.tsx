import { useEffect, useMemo } from "preact/hooks";
import { pictureFormat } from "../../../../shared/files/picture.ts";

/** Bitmaps only. An SVG at a blob address of this origin would be a document with the page's rights. */
export function Picture({ bytes, alt }: { bytes: Uint8Array; alt: string }) {
  const url = useMemo(() => {
    const type = pictureFormat(bytes)?.mediaType ?? "application/octet-stream";
    return URL.createObjectURL(new Blob([bytes.slice()], { type }));
  }, [bytes]);
  useEffect(() => () => URL.revokeObjectURL(url), [url]);
  return <img class="picture" src={url} alt={alt} />;
}
