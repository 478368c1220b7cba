package dev.hawser.tests.connection;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.Listener;
import dev.hawser.Message;
import dev.hawser.Node;
import dev.hawser.Region;
import dev.hawser.tests.support.ChildJvm;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Rig;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** With the default options, a crowd sends a server many times its heap before the server's application takes any. */
@Tag("slow")
class TcpSmallHeapTest {
    private static final int CLIENTS = 40;

    @Test
    void aLateReaderGetsAllOfAFanIn() {
        assertThat(ChildJvm.run("", "-Xmx48m -XX:+ExitOnOutOfMemoryError", Child.class, "65536 80 receive"))
                .endsWith("all 3200 arrived");
    }

    @Test
    void aHandlerMayKeepTinyMessagesForLateWorkers() {
        assertThat(ChildJvm.run("", "-Xmx48m -XX:+ExitOnOutOfMemoryError", Child.class, "0 25000 keep"))
                .endsWith("all 1000000 arrived");
    }

    static final class Child {
        private Child() {}

        static void main(String[] arguments) throws Exception {
            int size = Integer.parseInt(arguments[0]);
            int each = Integer.parseInt(arguments[1]);
            boolean keeps = arguments[2].equals("keep");
            try (Node server = Node.open();
                    Node clients = Node.open()) {
                Listener listener = server.listen("127.0.0.1:0");
                Region bytes = clients.allocate(size + 1);
                BlockingQueue<Message> kept = new LinkedBlockingQueue<>();
                List<Connection> accepted = new ArrayList<>();
                for (int i = 0; i < CLIENTS; i++) {
                    Connection client = clients.connect(Pair.address(listener));
                    accepted.add(listener.accept());
                    if (keeps) {
                        accepted.getLast().onMessage(message -> kept.add(message.keep()));
                    }
                    MemorySegment message = bytes.segment().asSlice(0, size);
                    var _ = Jobs.async(() -> {
                        for (int n = 0; n < each; n++) {
                            client.send(message);
                        }
                    });
                }
                Rig.await("the server's limit", () -> server.count(Counter.MEMORY_STALLS) >= CLIENTS / 2);

                int taken = 0;
                for (; taken < CLIENTS * each; taken++) {
                    (keeps ? kept.take() : accepted.get(taken / each).receive(Pair.PATIENCE)).close();
                }
                IO.println("all " + taken + " arrived");
            }
        }
    }
}
