name: Publish

on:
  push:
    tags: ["v*.*.*"]

permissions:
  contents: read

# Two releases must not race for `next` and `latest`.
concurrency: publish

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false
      - name: Check that the tag names the package's version
        run: |
          version=$(node -p 'require("./package.json").version')
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but package.json says $version."
            exit 1
          fi
      - run: npm ci
      - run: npm test

  # Every step of this job could publish, so the tests and the dependencies' install scripts stay out of it.
  publish:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 40
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          check-latest: true
          package-manager-cache: false
      - name: Install an npm that can move a tag as a trusted publisher
        run: npm install --global npm@12.2.3
      - run: npm ci --ignore-scripts
      - name: Publish to next, probe, and promote to latest
        run: npm run publish:gated
        env:
          # The probes use the built-in proxy when there is one, and else the key.
          POLYCODE_BUILT_IN_PROXY_URL: ${{ vars.POLYCODE_BUILT_IN_PROXY_URL }}
          POLYCODE_INVITE_CODE: ${{ secrets.POLYCODE_INVITE_CODE }}
          GROQ_API_KEY: ${{ secrets.GROQ_API_KEY }}
