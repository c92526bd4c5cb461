/** Alternatives for a pattern, from a list with commas or line breaks between its entries. */
export function anyOf(list: string): string {
  return `(?:${list.trim().replace(/\s*[,\n]\s*/g, "|")})`;
}

/** Matches one of the entries as whole words, singular or plural, in lower-case text. */
export function words(list: string): RegExp {
  return new RegExp(`\\b${anyOf(list)}(?:e?s)?\\b`);
}

/** Names that mean the same in every project, so a question about one needs no look at this project. */
export const TECHNOLOGIES = `
  javascript, js, typescript, python, java, kotlin, swift, rust, golang, in go, go (?=channel|routine|interface|slice|module)
  ruby, php, perl, scala, haskell, elixir, erlang, clojure, lisp, lua, dart, zig, cpp, csharp, dotnet, in c, bash, zsh, powershell
  html, css, sass, tailwind, react, vue, angular, svelte, nextjs, nuxt, node, nodejs, deno, bun, express, django, flask, rails
  spring, laravel, redux, jquery, webpack, vite, babel, npm, yarn, pnpm, pip, cargo, numpy, pandas, pytorch, tensorflow
  sql, nosql, mysql, postgres, postgresql, sqlite, mongodb, redis, kafka, rabbitmq, elasticsearch, graphql, grpc, rest
  git, github, docker, kubernetes, terraform, nginx, linux, unix, posix, vim, emacs, aws, azure, webassembly, wasm, jvm, v8
  http, https, tcp, udp, ip, ipv4, ipv6, dns, tls, ssl, ssh, cors, csrf, xss, oauth, oauth2, jwt, websocket, cdn, vpn
  json, yaml, xml, markdown, regex, unicode, utf-8, ascii, base64, sha-256, rsa, aes, cpu, gpu, ram, ssd`;

export const CONCEPTS = `
  closure, recursion, monad, functor, currying, memoization, hoisting, polymorphism, inheritance, encapsulation, abstraction
  immutability, idempoten\\w+, concurrency, parallelism, deadlock, race condition, mutex, semaphore, coroutine, goroutine, thread
  promise, async, await, event loop, call stack, stack and (?:a |the )?heap, heap, pointer, garbage collect\\w+, borrow checker, virtual dom
  dom, box model, flexbox, generics, type inference, duck typing, static typing, dependency injection, functional programming
  object.oriented \\w+, oop, solid principle, design pattern, (?:singleton|observer|factory|visitor|strategy|decorator|adapter) pattern, mvc
  big.?o, time complexity, space complexity, binary search, quicksort, merge ?sort, bubble sort, dijkstra, dynamic programming
  hash (?:table|map|function), hashing, linked list, binary tree, b-tree, trie, bloom filter, tail call, floating.point, two's complement
  cap theorem, acid, eventual consistency, normali[sz]ation, sharding, (?:inner|outer|left) join, foreign key, primary key, microservice, monolith
  (?:public.key|symmetric|asymmetric) \\w+, cryptography, osi model, handshake, virtual memory, operating system, gil, halting problem
  machine learning, deep learning, neural network, gradient descent, backpropagation, overfitting, llm, blockchain, quantum \\w+
  tdd, test.driven \\w+, agile, scrum, semver, semantic versioning, technical debt, continuous integration, rebase, internet
  (?:spread|ternary|rest|walrus) operator, let and (?:var|const), var and (?:let|const), null and undefined, use(?:effect|state|memo|ref|callback)
  capital of, population of, speed of (?:light|sound), meaning of life, (?:boiling|freezing|melting) point, square root, derivative, integral
  theorem, prime number, probability, calculus, gravity, relativity, evolution, photosynthesis, dna, atom, vaccine, black hole, big bang
  sky, sun, moon, earth, planet, solar system, universe, ocean, mountain, river, rainbow, climate, human \\w+, brain, immune system
  inflation, compound interest, stock market, democracy, world war, revolution, \\w+ empire, renaissance, in the world, world`;
