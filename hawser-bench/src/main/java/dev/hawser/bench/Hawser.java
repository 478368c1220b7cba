package dev.hawser.bench;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** Starts {@code ./hawser} at either end of a site, on RDMA alone and sleeping as the C tools do. */
record Hawser(Site site, Settings settings) {
    private static final Pattern LISTENING = Pattern.compile("listening on (\\S+)\n");

    Child serve() throws IOException {
        return start(List.of("serve", "--listen", site.server().address() + ":0", "--until-eof"));
    }

    /** Waits for the server, and starts a client of it. */
    Child dial(Child server, String command, String... arguments) throws IOException, InterruptedException {
        server.await(() -> LISTENING.matcher(server.errors()).find(), settings.limit());
        String address = LISTENING
                .matcher(server.errors())
                .results()
                .findFirst()
                .orElseThrow()
                .group(1);
        List<String> all = new ArrayList<>(
                List.of(command, address, "--from", site.client().address()));
        all.addAll(List.of(arguments));
        return start(all);
    }

    private Child start(List<String> arguments) throws IOException {
        List<String> command = new ArrayList<>(List.of(System.getProperty("hawser.launcher", "./hawser")));
        command.addAll(arguments);
        command.addAll(List.of("--transport", "rdma", "--wait", "sleep", "--option", "mtu=" + site.mtu()));
        // Both ends load the RDMA libraries during the handshake, on one CPU.
        command.addAll(List.of("--option", "handshake-timeout=60s", "--option", "upgrade-timeout=30s"));
        settings.options().forEach(option -> command.add("--option=" + option));
        return Child.start(command);
    }
}
