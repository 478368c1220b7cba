package dev.hawser.examples.start;

import dev.hawser.Connection;
import dev.hawser.Listener;
import dev.hawser.Message;
import dev.hawser.Node;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Locale;

/** A request server, which answers each call with its text in capitals. */
public final class UpperCase {
    private UpperCase() {}

    /** Serves until the listener is closed. */
    public static Listener serve(Node node, String address) throws IOException {
        Listener listener = node.listen(address);
        listener.onAccept(client ->
                client.onMessage(request -> request.reply(new String(request.toByteArray(), StandardCharsets.UTF_8)
                        .toUpperCase(Locale.ROOT)
                        .getBytes(StandardCharsets.UTF_8))));
        return listener;
    }

    /** Makes one call. */
    public static String ask(Connection server, String text) throws IOException, InterruptedException {
        try (Message reply = server.call(text.getBytes(StandardCharsets.UTF_8), Duration.ofSeconds(30))) {
            return new String(reply.toByteArray(), StandardCharsets.UTF_8);
        }
    }
}
