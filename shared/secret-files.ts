// Which values of a `.env` file, its kin and the environment are secret.
import { isStandIn, MARKER, type NamedSecret, urlPasswords } from "./secrets.ts";

const ENV_FILE = /^\.env(?:[._-].*)?$|\.env$|^\.(?:envrc|flaskenv|secrets|dev\.vars(?:\..+)?)$/i;
/** These hold other settings too, so only a name makes a value secret there. */
const CREDENTIALS_FILE =
  /^\.(?:npmrc|yarnrc(?:\.yml)?|pypirc|my\.cnf|pgpass|netrc|git-credentials)$|^(?:\.?secrets?|credentials)(?:\.\w+)?\.(?:json|ya?ml|toml|ini)$|^(?:credentials|auth\.json|(?:gradle|local|keystore)\.properties|local\.settings\.json)$|\.tfvars$/i;
const EXAMPLE = /(?:^|[._-])(?:example|sample|template|tmpl|tpl|dist|defaults?|schema)(?:[._-]|$)/i;
const SOURCE_CODE = /\.(?:[cm]?[jt]sx?|py|rb|go|md)$/i;

const SECRET_WORD =
  /(?:^|_)(?:pass|pw|pwd|pin|psk|key|keys|salt|pepper|auth|authorization|cookie|creds?|credentials?|mnemonic|seed_phrase|pat)(?:_|$)|secret|token(?!s|i[sz])|passw(?:or)?d|passphrase|apikey|dbpass/;
/** Endings of names that only say something about a secret. */
const ABOUT_A_SECRET =
  /_(?:file|path|dir|sock|url|uri|host|port|domain|name|user|username|type|method|mode|provider|header|prefix|algorithm|alg|issuer|audience|ttl|expiry|expires(?:_in)?|expiration|lifetime|timeout|length|size|limit|rounds|enabled|required|store|backend|driver|bindings|stdin)$|^(?:old)?pwd$|(?:public|cache|partition|primary|sort|routing|project)_key$|^git_config_key_/;

/** `NAME=value` or `name: value`, in a comment too, where old secrets are often left. */
const ASSIGNMENT =
  /^[ \t]*(?:[#;]+[ \t]*)?(?:export[ \t]+|set[ \t]+)?["']?(?:\/\/[^\s=]*:)?([\w.-]+)["']?[ \t]*(?:=|:(?=[\s"]))[ \t]*(?:"((?:\\[\s\S]|[^"\\])*)"|'([^']*)'|`([^`]*)`|([^\r\n]*))/gm;
const JSON_MEMBER = /"([\w.-]+)"\s*:\s*"((?:\\.|[^"\\])*)"/g;
const PASSWORD_WITHIN = /\b(?:password|pwd|secret|token|api_?key|accountkey|sig)=([^\s;&"']+)/gi;

const basename = (path: string) => path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1);

export function isSecretFile(path: string): boolean {
  const name = basename(path);
  return (
    (ENV_FILE.test(name) || CREDENTIALS_FILE.test(name)) && !EXAMPLE.test(name) && !SOURCE_CODE.test(name)
  );
}

/** Whether the name of a variable or setting says that its value is secret. */
export function namesSecret(name: string): boolean {
  const words = name
    .trim()
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "_");
  return SECRET_WORD.test(words) && !ABOUT_A_SECRET.test(words);
}

/** The secrets in the text of a file for which `isSecretFile` holds. */
export function secretsInFile(path: string, text: string): NamedSecret[] {
  const name = basename(path).toLowerCase();
  const unnamed = (pattern: RegExp) =>
    (text.match(pattern) ?? []).map((value) => ({ name: "password", value }));
  if (name === ".pgpass") return unnamed(/(?<=^(?:[^:\n]*:){4})[^\r\n]+/gm);
  if (name === ".netrc") return unnamed(/(?<=\bpassword\s+)\S+/g);
  const assignments = [...text.matchAll(name.endsWith(".json") ? JSON_MEMBER : ASSIGNMENT)];
  return assignments.flatMap(([, variable = "", double, single, backtick, bare = ""]) => {
    const written = double ?? single ?? backtick ?? bare.replace(/\s+#.*/, "").trim();
    // Programs read the value without its escapes, and some end it at any #.
    const read =
      double?.replace(/\\n/g, "\n").replace(/\\(.)/g, "$1") ?? (bare ? written.replace(/#.*/, "") : written);
    return [...new Set([written, read])].flatMap((value) => secretsOf(variable, value, ENV_FILE.test(name)));
  });
}

/** The secret parts of one value. With `byLook`, so is any that looks as if a machine had made it up. */
export function secretsOf(name: string, value: string, byLook = false): NamedSecret[] {
  const isHarmless = /^(?:true|false|yes|no|on|off|none|null|\d{0,3}|[~.]?\/[a-z0-9_./-]+)$/.test(value);
  const isWhole = !isHarmless && (namesSecret(name) || (byLook && looksLikePassword(value)));
  const within = [...value.matchAll(PASSWORD_WITHIN)].map(([, part = ""]) => part);
  const random = byLook ? (value.match(/[\w+=-]{16,}/g) ?? []).filter(looksRandom) : [];
  const isToken = random.length > 0 && /^[\w+/=.-]+$/.test(value) && !/^[~./]/.test(value);
  const inUrls = urlPasswords(value).map(({ start, end }) => value.slice(start, end));
  const parts =
    isWhole || isToken
      ? [value, ...value.split(/\r?\n/).filter((line) => !line.startsWith("-----"))]
      : random;
  return [...new Set([...parts, ...within, ...inUrls, ...inUrls.map(decoded)])]
    .filter((part) => part.trim() && !isStandIn(part))
    .map((part) => ({ name, value: part }));
}

function looksRandom(text: string): boolean {
  const changes = text.match(/[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[a-zA-Z])/g)?.length ?? 0;
  return changes >= 4 && changes >= text.length / 8;
}

function looksLikePassword(value: string): boolean {
  if (!/^[^\s/:,{(]{8,}$/.test(value) || !/\d/.test(value)) return false;
  return /\w[!#$%^&*]/.test(value) || (/^[a-zA-Z\d]+$/.test(value) && looksRandom(value));
}

function decoded(text: string): string {
  return new URLSearchParams(`_=${text.replace(/[+&]/g, encodeURIComponent)}`).get("_") ?? text;
}

/**
 * A model that edits such a file copies the markers that it was shown. This gives a function that puts back the
 * secret behind each marker that still follows the text that it followed in the file.
 */
export function unmasker(original: string, redacted: string): (text: string) => string {
  const real = original.split(/\r?\n/);
  const blocks: { shown: string; hidden: string; end: number }[] = [];
  for (const [index, shown] of redacted.split(/\r?\n/).entries()) {
    const [hidden = "", last] = [real[index], blocks.at(-1)];
    if (shown === hidden) continue;
    if (shown.match(MARKER) || last?.end !== index - 1) blocks.push({ shown, hidden, end: index });
    else
      Object.assign(last, {
        shown: `${last.shown}\n${shown}`,
        hidden: `${last.hidden}\n${hidden}`,
        end: index,
      });
  }
  const meanings = new Map<string, string | undefined>();
  const learn = (shown: string, hidden: string) =>
    meanings.set(shown, meanings.has(shown) && meanings.get(shown) !== hidden ? undefined : hidden);
  for (const { shown, hidden } of blocks) {
    const [start = "", rest = "", ...more] = shown.split(MARKER);
    if (!start.trim()) continue;
    learn(shown, hidden);
    if (rest && more.length === 0 && hidden.endsWith(rest))
      learn(shown.slice(0, -rest.length), hidden.slice(0, -rest.length));
  }
  const patterns = [...meanings.keys()]
    .sort((a, b) => b.length - a.length)
    .map((shown) => shown.replace(/\W/g, "\\$&"));
  const masked = new RegExp(`(?<!\\w)(?:${patterns.join("|")})`, "g");
  return (text) => text.replace(masked, (shown) => meanings.get(shown) ?? shown);
}
