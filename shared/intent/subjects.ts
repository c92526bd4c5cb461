// Subjects that mean the same in every project, so a question about one needs no look at this project.
// A word that often names a feature (cache, session, routing, search) does not belong here.
import { Lexicon } from "./words.ts";

export const TECHNOLOGIES = new Lexicon(`
  javascript, js, typescript, python, java, kotlin, swift, rust, golang, go, ruby, php, perl, scala, haskell, elixir, erlang
  clojure, lisp, lua, dart, zig, ocaml, julia, r, c, c++, cpp, c#, dotnet, cobol, fortran, assembly, bash, zsh, powershell
  html, css, sass, tailwind, react, vue, angular, svelte, nextjs, nuxt, node, nodejs, deno, bun, express, django, flask, fastapi
  rails, spring, laravel, flutter, electron, redux, jquery, webpack, vite, babel, npm, yarn, pnpm, pip, cargo, numpy, pandas
  pytorch, tensorflow, sql, nosql, mysql, postgres, postgresql, sqlite, mongodb, redis, kafka, rabbitmq, elasticsearch, graphql
  grpc, protobuf, rest, soap, git, github, svn, docker, kubernetes, k8s, terraform, ansible, nginx, linux, unix, posix, macos
  vim, emacs, tmux, awk, sed, grep, chmod, sudo, rsync, cron, aws, azure, webassembly, wasm, webrtc, jvm, llvm, v8
  http, https, tcp, udp, quic, ip, ipv4, ipv6, nat, dhcp, dns, tls, ssl, ssh, cors, csrf, xss, oauth, oauth2, saml, jwt, websocket
  cdn, vpn, wifi, bluetooth, usb, gps, json, yaml, toml, xml, markdown, regex, unicode, utf, ascii, base64, uuid, utc, png, jpeg, gif
  sigterm, sigkill, arm, x86, localstorage, sessionstorage, aria, passkey, sha, md5, bcrypt, rsa, aes, cpu, gpu, ram, ssd, raid, bitcoin
`);

export const CONCEPTS = new Lexicon(`
  closure, recursion, monad, functor, currying, memoization, hoisting, polymorphism, inheritance, composition, encapsulation
  abstraction, abstract class, immutability, immutable, idempotent, idempotency, idempotence, pure function, higher order function
  arrow function, lambda, side effect, lazy evaluation, pattern matching, list comprehension, destructuring, prototypal, coercion
  concurrency, parallelism, deadlock, race condition, mutex, semaphore, coroutine, goroutine, thread, multithreading, actor model
  promise, async, await, event loop, event bubbling, event delegation, call stack, stack, heap, pointer, garbage collection
  garbage collector, reference counting, borrow checker, virtual dom, dom, shadow dom, box model, flexbox, specificity, generics
  covariance, type inference, type erasure, duck typing, static typing, dynamic typing, dependency injection, inversion of control
  functional programming, object oriented, oop, solid principle, dry principle, design pattern, singleton, observer pattern
  factory pattern, visitor pattern, strategy pattern, decorator pattern, adapter pattern, mvc, cqrs, event sourcing, orm
  big o, time complexity, space complexity, amortized, np complete, np hard, turing, halting problem, algorithm, data structure
  binary search, quicksort, merge sort, mergesort, bubble sort, dijkstra, dynamic programming, breadth first, depth first, bfs, dfs
  hash table, hash map, hashmap, hash function, consistent hashing, linked list, binary tree, red black, b tree, trie, bloom filter
  array, string, tuple, integer, float, floating point, boolean, bitwise, byte, hexadecimal, endian, endianness, nan, tail call, tail recursion
  compiler, interpreter, jit, bytecode, segfault, segmentation fault, buffer overflow, undefined behavior, operating system
  kernel, virtual memory, virtual machine, gil, symlink, hard link, cap theorem, acid, eventual consistency, isolation level, raft
  paxos, normalization, normal form, sharding, database index, inner join, outer join, left join, foreign key, primary key
  optimistic locking, pessimistic locking, microservice, monolith, monorepo, serverless, reverse proxy, load balancer, osi model, handshake, subnet
  public key, symmetric, asymmetric, cryptography, diffie hellman, salting, machine learning, deep learning, neural network
  gradient descent, backpropagation, overfitting, diffusion model, language model, llm, supervised, unsupervised, blockchain
  quantum, tdd, test driven, agile, scrum, kanban, semver, semantic versioning, technical debt, continuous integration, rebase
  pull request, cherry pick, detached head, open source, gpl, internet, programming, programmer, computer, browser, tabs or spaces
  spread operator, ternary, walrus, let and var, let and const, var and let, null and undefined, null vs undefined
  let vs, const vs, var vs, useeffect, usestate, usememo, useref, usecallback, authentication and authorization, authn, div
  regular expression, global state, global variable, goto, code smell, pair programming, code review, unit testing, property based
  mocks and stubs, mock and stub, debounce and, debouncing and, throttling and, shallow copy, deep copy, pass by, by reference
  memory leak, memory safety, ownership and, lifetime, smart pointer, raii, virtual function, overloading, iterator, generator function
  type system, type theory, union type, algebraic data, category theory, lambda calculus, finite automata, state machine, big endian
  two s complement, bit, ieee, cache line, branch prediction, context switch, system call, syscall, inode, page fault, zombie process
  processes and, process and, process vs, latency and, latency vs, throughput and, bandwidth, horizontal scaling, vertical scaling
  backpressure, circuit breaker, exponential backoff, two phase, write ahead, mvcc, crdt, merkle, lru, topological sort, greedy
  backtracking, sliding window, priority queue, sql injection, man in the, zero day, rainbow table, zero knowledge, hashing
  encryption and, blue green, canary release, trunk based, domain driven, hexagonal, liskov, yagni, server side rendering, hydration
  tree shaking, transpiler, polyfill, linear regression, reinforcement learning, transformer, mapreduce, cloud computing, big data, software
  osi layer, p vs np, p np, ray tracing, fuzzing, fuzz testing, mutation testing, eigenvector, n+1 query, column store, kibibyte
  mebibyte, gibibyte, kilobyte, megabyte, gigabyte, let const, mocks vs, mocks stubs, debounce vs, put vs, put and, get vs, cookies vs
  cron expression, attention mechanism, year 2038, y2k, sorting algorithm, multiple inheritance, software design, system design
  library and a, mit license, mit and, staff engineer, junior dev, imposter syndrome, third normal, programming language, little endian
  heapsort, insertion sort, radix sort, selection sort, counting sort, avl, skip list, union find, disjoint set, spanning tree
  adjacency, bellman ford, knapsack, travelling salesman, traveling salesman, divide and conquer, hash collision, fourier, bayes, markov
  livelock, starvation, spinlock, memory barrier, false sharing, lock free, compare and swap, thread safe, green thread, reentrant
  copy on write, memory mapped, cache coherence, cache locality, file descriptor, stdin, stdout, stderr, shebang, hypervisor, bios
  simd, von neumann, moore s law, amdahl, conway s law, law of demeter, byzantine, vector clock, lamport, gossip protocol, quorum
  nyquist, huffman, lossless, lossy, checksum, parity, hmac, nonce, elliptic curve, forward secrecy, certificate authority, phishing
  clickjacking, same origin, timing attack, ddos, bgp, arp, cidr, mac address, ip address, packet, long polling, server sent
  contravariance, variance, monoid, applicative, partial application, referential transparency, lexical scope, variable shadowing
  truthy, falsy, prototype chain, microtask, temporal dead zone, iife, optional chaining, nullish, type guard, type narrowing
  structural typing, sum type, metaclass, dunder, context manager, decorator, move semantics, rvalue, vtable, dangling pointer
  null pointer, stack overflow, integer overflow, off by one, syntactic sugar, abstract syntax tree, linker, static linking
  denormalization, materialized view, window function, stored procedure, cross join, composite key, olap, oltp, data warehouse, data lake
  builder pattern, repository pattern, facade pattern, command pattern, saga pattern, anti pattern, antipattern, cohesion, coupling
  z index, css grid, rem and, em and, semantic html, progressive enhancement, single page, cyclomatic, waterfall, devops, gitflow
  rubber duck, bikeshedding, yak shaving, premature optimization, copyleft, underfitting, regularization, cross validation
  convolutional, random forest, decision tree, logistic regression, k means, precision and recall, softmax, hallucinate, hallucination
`);

/** Life outside software. */
export const EVERYDAY = new Lexicon(`
  capital of, population of, speed of light, speed of sound, meaning of life, boiling point, freezing point, melting point
  square root, derivative, integral, theorem, prime number, probability, calculus, algebra, geometry, logarithm, fibonacci, pi
  standard deviation, physics, chemistry, biology, gravity, relativity, entropy, electricity, magnet, atom, molecule, oxygen
  evolution, photosynthesis, dna, bacteria, vaccine, antibiotic, black hole, big bang, galaxy, sky, sun, moon, earth, mars, jupiter
  planet, solar, eclipse, universe, light year, ocean, sea, tide, mountain, everest, volcano, earthquake, river, desert, rainbow
  thunder, lightning, climate, seasons, leap year, continent, in the world, airplane, planes, microwave, fridge
  human, brain, heart, blood, bone, muscle, immune system, caffeine, vitamin, protein, calorie, headache, hiccup, yawn, jet lag
  animal, cats, dog, bird, bee, whale, shark, octopus, elephant, penguin, spider, dinosaur, mammal, houseplant, leaves
  boil, bake, cook, egg, rice, pasta, bread, sourdough, yeast, flour, butter, buttermilk, baking, onion, tomato, chicken, steak
  coffee, espresso, tea, wine, beer, stain, ounce, pound, gallon, liter, litre, tablespoon, teaspoon, cup, mile, kilometer
  kilometre, km, inch, feet, kilogram, fahrenheit, celsius, marathon, chess, soccer, football, offside, olympics, guitar, piano
  inflation, recession, compound interest, stock market, index fund, mortgage, gdp, democracy, capitalism, philosophy, stoicism
  world war, cold war, ww2, wwii, revolution, empire, roman, ancient, medieval, renaissance, pyramid, berlin wall, napoleon
  shakespeare, einstein, president, novel, grammar, synonym, antonym, noun, verb, semicolon, affect and effect, affect vs, monty hall
  america, europe, africa, asia, australia, antarctica, canada, china, japan, india, france, germany, italy, spain, brazil, egypt
  russia, mexico, argentina, england, scotland, ireland, iceland, norway, sweden, greece, portugal, korea, kenya, antarctic
`);

/** What applications are about. Each has its own idea of these. */
export const BUSINESS = new Lexicon(`
  user, customer, admin, member, guest, team, role, account, tenant, order, payment, refund, invoice, cart, checkout, subscription
  plan, trial, booking, draft, login, signup, auth, session, job
`);

/** Beside one of these, an everyday word is likely the project's own. */
export const PARTS = new Lexicon(`
  request, response, endpoint, route, page, screen, form, field, button, component, module, service, handler, worker, queue
  table, column, record, schema, model, database, db, data, file, function, method, class, variable, code, logic, test, build
  config, setting, flag, feature, app, server, cache, search, filter, error, bug, log, script, id, value, conversion, calculation
  mode, level, simulation, dropdown, menu, tab, import, export, feed, batch, player, enemy, sprite, texture
`);
