package dev.hawser.cli;

import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Options;
import dev.hawser.internal.text.Addresses;

/**
 * Runs the clients against a server in one JVM, on loopback, so that the build can record which classes start-up loads.
 */
public final class Training {
    private Training() {}

    /** Takes no arguments. */
    public static void main(String[] args) throws HawserException {
        try (Node node = Node.open()) {
            Listener listener = node.listen("127.0.0.1:0");
            Service.serve(node, listener, Options.defaults());
            String address = Addresses.format(listener.address());
            Main.run("serve", "--help");
            Main.run("ping", address, "--size", "100k", "--option", "peer-timeout=20s");
            Main.run("perf", address, "--test", "latency", "--seconds", "0.1", "--warmup", "0", "--json");
            Main.run("perf", address, "--test", "rate", "--seconds", "0.1", "--warmup", "0");
            Main.run("perf", address, "--test", "read", "--seconds", "0.1", "--warmup", "0");
            Main.run("cat", address);
        }
    }
}
