// Preloaded into the built command as its resolver and connector: every name looks public, and every connection,
// whatever it was meant for, goes to the same port on loopback.
const dns = require("node:dns/promises");
const net = require("node:net");

dns.lookup = async () => [{ address: "93.184.215.14", family: 4 }];
const { connect } = net.Socket.prototype;
net.Socket.prototype.connect = function ([{ port }]) {
  return connect.call(this, { host: "127.0.0.1", port });
};
