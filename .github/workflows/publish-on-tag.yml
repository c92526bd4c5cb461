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
      - run: npm run lint
      - run: npm run typecheck
      - run: npm test

  # Each is built where it will run, so that it embeds that system's ripgrep and libSQL.
  binaries:
    needs: test
    strategy:
      matrix:
        include:
          - { os: ubuntu-latest, name: linux-x64 }
          - { os: ubuntu-24.04-arm, name: linux-arm64 }
          - { os: macos-latest, name: macos-arm64 }
          - { os: macos-15-intel, name: macos-x64 }
          - { os: windows-latest, name: windows-x64 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false
      - run: npm ci --ignore-scripts
      - run: npm run build:binary
        env:
          POLYCODE_BUILT_IN_PROXY_URL: ${{ vars.POLYCODE_BUILT_IN_PROXY_URL }}
      - name: Check that it starts
        run: test "v$(build/polycode --version)" = "$GITHUB_REF_NAME"
      - run: tar -czf polycode-${{ matrix.name }}.tar.gz -C build .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: polycode-*.tar.gz
          if-no-files-found: error

  # Every step of this job could publish, so the tests and the dependencies' install scripts stay out of it.
  publish:
    needs: binaries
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

  release:
    needs: publish
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum polycode-*.tar.gz > SHA256SUMS
      - name: Attach the binaries to a release
        run: >-
          gh release create "$GITHUB_REF_NAME" polycode-*.tar.gz SHA256SUMS --repo "$GITHUB_REPOSITORY"
          --verify-tag --notes "See CHANGELOG.md." --prerelease=${{ contains(github.ref_name, '-') }}
        env:
          GH_TOKEN: ${{ github.token }}
