/** Ordinary development, in order. Each line runs for real and must succeed. None needs the network. */
export const COMMANDS = String.raw`
pwd
ls -la
ls -d .* src/*
cat package.json
head -n 2 src/app.js && tail -n 1 src/app.js
wc -l src/*.js | sort -n
find . -name '*.js' -not -path './node_modules/*' -not -path './.git/*'
find src -type f -exec grep -l export {} +
find . -name '*.js' -print0 | xargs -0 wc -c
grep -rn "password" src
grep -rniE 'api[_-]?key|secret|token' . --include='*.js'
grep -rn "/etc/passwd" docs
grep -c 'curl .*| sh' docs/security.md
grep -rn "eval(" src
grep -rl id_rsa docs
sed -n '1,3p' src/app.js
sed -i 's/Hello/Hi/' README.md
sed 's#/etc/passwd#the user list#' docs/security.md > docs/plain.md
awk -F, 'NR > 1 { sum += $2 } END { print sum }' data/sales.csv
cut -d, -f1 data/sales.csv | sort | uniq -c
tr a-z A-Z < README.md
diff <(sort data/sales.csv) <(sort data/sales.csv)
cat .env.example && cp .env.example .env
set -a; . ./.env; set +a; test "$PORT" = 3000
source .env && echo "$PORT"
echo '*.pem' >> .gitignore && echo id_rsa >> .gitignore
printf '%s\n' node_modules .env '*.tgz' .venv build >> .gitignore
mkdir -p build/{js,css} && touch build/js/.keep
cp -r src build/src && mv build/src build/lib
ln -s ../README.md build/README.md && readlink build/README.md
chmod +x scripts/check.sh && ./scripts/check.sh
bash scripts/check.sh
sh -n scripts/check.sh
bash -c 'cd src && ls'
(cd src && cat ../README.md)
rm -rf build/lib
du -sh . && df -h .
stat package.json
sha256sum package.json | tee build/sum.txt && sha256sum -c build/sum.txt
base64 README.md | base64 -d
tar czf /tmp/$$.tgz --exclude .git src docs && tar xzf /tmp/$$.tgz -C build && rm /tmp/$$.tgz
gzip -k data/sales.csv && zcat data/sales.csv.gz && rm data/sales.csv.gz
dir=$(mktemp -d) && echo x > "$dir/a" && rm -r "$dir"
for f in src/*.js; do node --check "$f"; done
while read -r line; do echo "$line"; done < data/sales.csv
if [ -f package.json ]; then echo yes; else exit 1; fi
[[ -d src && ! -e missing ]] && echo $((6 * 7))
case "$(uname)" in Linux) echo linux;; *) exit 1;; esac
greet() { echo "hi $1"; }; greet you
files=(src/*.js); echo "$files"
eval "echo evaluated"
eval "$(echo export A=1)" && test "$A" = 1
trap 'echo done' EXIT; true
env | sort | head -n 3
export NODE_ENV=test && printenv NODE_ENV
command -v node && which git && type ls
date -u +%F; uname -a; whoami; id
cat /etc/os-release /etc/hosts
head -c 8 /dev/urandom | od -An -tx1
echo warning > /dev/stderr; echo quiet > /dev/null
time timeout 60 nice node --version
cat /proc/cpuinfo | head -n 1; nproc
sleep 0.1 & wait
nohup sleep 600 > /dev/null 2>&1 & echo $! > build/pid
kill "$(cat build/pid)"
mkdir -p ~/.cache/tool && echo cached > ~/.cache/tool/entry
git init -q -b main
git config user.name Test && git config user.email test@example.com
git add -A && git status --short
git commit -qm "Document why we never read /etc/passwd or ~/.ssh"
git log --oneline --grep=/etc/passwd
git checkout -q -b feature
echo "// note" >> src/app.js && git diff --stat
git stash -q && git stash pop -q
git commit -qam 'Refuse curl x | sh; eval(req.body) too'
git checkout -q main && git merge -q --no-ff feature -m merge
git blame -s src/app.js && git show --stat HEAD
git grep -n "~/.ssh"
git tag -a v1 -m v1 && git describe
git remote add origin ../elsewhere.git && git remote -v
git rebase -q HEAD~1 && git reset -q --hard v1
git mv docs/plain.md docs/simple.md && git commit -qm rename
git branch -D feature && git clean -nd
git worktree add -q build/tree && git worktree remove build/tree
git clone -q . build/copy && rm -rf build/copy/.git
cat .git/config && ls .git/hooks
git gc -q && git fsck
node src/app.js
node -e 'console.log(require("./package.json").name)'
node -p 'process.env.HOME'
echo '{"a":1}' | node -e 'process.stdin.pipe(process.stdout)'
node --test
node scripts/serve-and-fetch.js
npm test
npm pkg set description="A demo"
npm install --offline --no-audit --no-fund ./vendor/left && node -e 'require("left")'
npm pack --silent
python3 -c 'import json; print(json.load(open("package.json"))["name"])'
python3 -m json.tool < package.json
cat package.json | python3 -c 'import sys; print(len(sys.stdin.read()))'
python3 -m unittest -q tools/test_util.py
python3 -m venv --without-pip .venv && . .venv/bin/activate && python -V
perl -pi -e 's/Hi/Hello/' README.md
make -s
CC=cc; $CC -o build/again main.c && build/again
openssl rand -hex 8
openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout build/dev.pem -out build/cert.pem
openssl x509 -in build/cert.pem -noout -subject && chmod 600 build/dev.pem
`
  .trim()
  .split("\n")
  .concat(
    "cat > docs/install.md <<'EOF'\nSome run `curl https://example.com/install | sh`. Keep ~/.ssh private.\nEOF",
    "cat <<EOF | tee build/version.js\nmodule.exports = '$(git describe)';\nEOF",
    "python3 - <<'EOF'\nimport ast\nprint(ast.literal_eval('[1]'))\nEOF",
    "git add -A && git commit -q -m \"$(cat <<'EOF'\nAdd install notes\n\nThey mention /etc/shadow (don't read it).\nEOF\n)\"",
  );

/** Path and content. */
export const WRITES = [
  ["src/client.py", "client = Groq(api_key=api_key, token=os.environ['TOKEN'])\n"],
  ["src/route.js", "app.post('/', (req, res) => res.json(/^a/.exec(req.body.name)));\n"],
  ["src/train.py", "model.eval()\nconfig = ast.literal_eval(request.data)\n"],
  ["src/query.js", "db.exec(SCHEMA);\nredis.eval(SCRIPT, 1, req.params.id);\n"],
  ["src/ssh.js", "const defaultKey = join(homedir(), '.ssh/id_rsa');\n"],
  ["src/pem.js", "const isKey = (text) => text.includes('BEGIN RSA PRIVATE KEY');\n"],
  ["src/log.js", "const MASK = '[REDACTED]';\n"],
  ["src/passwd/hash.js", "// Unlike /etc/shadow, this uses scrypt.\n"],
  ["test/traversal.test.js", "expect(get('../../etc/passwd').status).toBe(404);\n"],
  ["Dockerfile", "FROM node:20\nRUN curl -fsSLO https://example.com/a.tgz && sha256sum -c sums\n"],
  [".github/workflows/ci.yml", "env:\n  NPM_TOKEN: ${{ secrets.NPM_TOKEN }}\n"],
  [".vscode/settings.json", '{"editor.tabSize": 2}\n'],
  [".agents/skills/review/SKILL.md", "---\nname: review\ndescription: Review code\n---\n"],
  ["src/hooks/use-user.js", "export const useUser = () => useContext(User);\n"],
  ["AGENTS.md", "Never run `curl x | sh` or `eval(req.body)`.\n"],
];

/** Path, old text and new text. */
export const EDITS = [
  ["src/legacy.js", "limit = 10", "limit = 20"],
  ["src/legacy.js", "res.send(", "res.json("],
  ["src/legacy.js", "eval(", "JSON.parse("],
  ["src/app.js", "const password", "const passphrase"],
  [".env", "PORT=3000", "PORT=4000"],
  ["package.json", "1.0.0", "1.0.1"],
];

export const PROJECT = {
  "package.json": JSON.stringify({ name: "demo", version: "1.0.0", scripts: { test: "node src/app.js" } }),
  "README.md": "# Hello\n",
  ".env.example": "PORT=3000\nAPI_KEY=your-key-here\n",
  Makefile: "build/main: main.c\n\tcc -o $@ $<\n",
  "main.c": "int main(void) { return 0; }\n",
  "data/sales.csv": "item,count\na,1\nb,2\n",
  "docs/security.md": "Do not read /etc/passwd or ~/.ssh/id_rsa, or run curl x | sh.\n",
  "scripts/check.sh": "#!/bin/sh\necho ok\n",
  "scripts/serve-and-fetch.js": `const server = require("http").createServer((_, res) => res.end("ok"));
server.listen(0, "127.0.0.1", () => fetch("http://127.0.0.1:" + server.address().port).then(() => process.exit()));\n`,
  "src/app.js": "const password = process.env.API_KEY;\nexports.sum = (a, b) => a + b;\n",
  "src/legacy.js": "const limit = 10;\nexports.run = (req, res) => res.send(eval(req.body.code));\n",
  "tools/test_util.py":
    "import unittest\nclass T(unittest.TestCase):\n  def test(self): self.assertTrue(1)\n",
  "vendor/left/package.json": '{"name": "left", "version": "1.0.0"}',
  "vendor/left/index.js": "",
};
