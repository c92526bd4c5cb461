// The system's clipboard, through the program that each desktop has for it.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { promisify } from "node:util";
import { UsageError } from "../../shared/errors.ts";
import { pictureFormat } from "../../shared/files/picture.ts";
import type { Env } from "../config/config.ts";

const TIMEOUT_MS = 10_000;
const MOST_BYTES = 100_000_000;

export interface Desktop {
  env: Env;
  find(program: string): string | undefined;
}

type Argv = [program: string, ...args: string[]];

interface Clipboard {
  isPresent(env: Env): boolean;
  copy: Argv;
  text?: Argv;
  image?: Argv;
  /** For a program that cannot print an image's own bytes. */
  decode?(printed: Buffer): Buffer;
}

const powershell = (script: string): Argv => ["powershell.exe", "-NoProfile", "-STA", "-Command", script];
const WINDOWS_IMAGE =
  "Add-Type -AssemblyName System.Windows.Forms; $image = [Windows.Forms.Clipboard]::GetImage(); " +
  "if ($image) { $png = New-Object IO.MemoryStream; $image.Save($png, [Drawing.Imaging.ImageFormat]::Png); " +
  "[Convert]::ToBase64String($png.ToArray()) }";
/** Over SSH, a desktop's own clipboard is not the one that the user sits at. X11 can be forwarded. */
const isLocal = (env: Env) => !env.SSH_CONNECTION;

const CLIPBOARDS: Clipboard[] = [
  {
    isPresent: (env) => process.platform === "darwin" && isLocal(env),
    copy: ["pbcopy"],
    text: ["pbpaste"],
    image: ["osascript", "-e", "the clipboard as «class PNGf»"],
    decode: (printed) => Buffer.from(/PNGf(\w*)/.exec(String(printed))?.[1] ?? "", "hex"),
  },
  {
    isPresent: (env) => (process.platform === "win32" || Boolean(env.WSL_DISTRO_NAME)) && isLocal(env),
    copy: powershell(
      "[Console]::InputEncoding = [Text.Encoding]::UTF8; Set-Clipboard ([Console]::In.ReadToEnd())",
    ),
    text: powershell("[Console]::OutputEncoding = [Text.Encoding]::UTF8; Get-Clipboard -Raw"),
    image: powershell(WINDOWS_IMAGE),
    decode: (printed) => Buffer.from(String(printed), "base64"),
  },
  {
    isPresent: (env) => Boolean(env.WAYLAND_DISPLAY),
    copy: ["wl-copy"],
    text: ["wl-paste", "--no-newline", "--type", "text"],
    image: ["wl-paste", "--type", "image/png"],
  },
  {
    isPresent: (env) => Boolean(env.DISPLAY),
    copy: ["xclip", "-selection", "clipboard"],
    text: ["xclip", "-selection", "clipboard", "-out"],
    image: ["xclip", "-selection", "clipboard", "-out", "-target", "image/png"],
  },
  // tmux keeps a program's own escape sequence from the terminal, but sends one itself.
  { isPresent: (env) => Boolean(env.TMUX), copy: ["tmux", "load-buffer", "-w", "-"] },
];

function clipboardsOf({ env, find }: Desktop): Clipboard[] {
  return CLIPBOARDS.filter(({ isPresent, copy }) => isPresent(env) && find(copy[0]));
}

/** The clipboard's picture, or else its text, which may be empty. */
export async function readClipboard(desktop: Desktop): Promise<Buffer | string> {
  const { image, text, decode = (printed: Buffer) => printed } = clipboardsOf(desktop)[0] ?? {};
  if (!image || !text)
    throw new UsageError(
      "There is no clipboard to read here. On a Linux desktop, install wl-clipboard or xclip. An image file can be dragged in or mentioned with @.",
    );
  // One after the other: while xclip hands out something large, it never answers a second reader.
  const picture = decode(await outputOf(image, desktop));
  return pictureFormat(picture) ? picture : String(await outputOf(text, desktop));
}

/** These programs fail when the clipboard holds nothing of the kind. */
async function outputOf([program, ...args]: Argv, { env, find }: Desktop): Promise<Buffer> {
  const path = find(program);
  if (!path) return Buffer.of();
  const options = {
    env,
    encoding: "buffer",
    timeout: TIMEOUT_MS,
    maxBuffer: MOST_BYTES,
    windowsHide: true,
  } as const;
  return promisify(execFile)(path, args, options).then(
    ({ stdout }) => stdout,
    () => Buffer.of(),
  );
}

/** Resolves to whether a program took the text. */
export async function writeClipboard(desktop: Desktop, text: string): Promise<boolean> {
  for (const { copy } of clipboardsOf(desktop)) {
    const [program, ...args] = copy;
    // Some stay behind to serve the text, and would hold a pipe open.
    const child = spawn(desktop.find(program) ?? program, args, {
      env: desktop.env,
      stdio: ["pipe", "ignore", "ignore"],
      timeout: TIMEOUT_MS,
      detached: process.platform !== "win32",
      windowsHide: true,
    });
    child.stdin.on("error", () => {}).end(text);
    const [code] = await once(child, "exit");
    if (code === 0) return true;
  }
  return false;
}
