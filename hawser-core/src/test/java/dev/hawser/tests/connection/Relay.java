package dev.hawser.tests.connection;

import dev.hawser.Listener;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.tests.support.Jobs;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;

/** Passes a client's TCP frames to a server and back, and mangles one of them. */
final class Relay implements AutoCloseable {
    enum Damage {
        SPLIT,
        REPEAT,
        TRUNCATE,
        SWAP_WITH_NEXT
    }

    private final ServerSocket front;
    private final List<RawPeer> sockets = new CopyOnWriteArrayList<>();
    private final Future<Void> accepting;

    /** Damages the frame with this index, counted in the client's direction or the server's. */
    Relay(Listener server, boolean clients, int index, Damage damage) throws IOException {
        front = new ServerSocket(0, 1, server.address().getAddress());
        accepting = onPlatformThread(() -> {
            sockets.add(new RawPeer(front.accept()));
            sockets.add(new RawPeer(server));
            Future<Void> forth =
                    onPlatformThread(() -> pump(sockets.get(0), sockets.get(1), clients ? index : -1, damage));
            pump(sockets.get(1), sockets.get(0), clients ? -1 : index, damage);
            Jobs.await(forth);
        });
    }

    String address() {
        return Addresses.format((InetSocketAddress) front.getLocalSocketAddress());
    }

    /** A virtual thread on a socket would start the JDK's pollers, whose descriptors stay for good. */
    private static Future<Void> onPlatformThread(Jobs.Job job) {
        CompletableFuture<Void> done = new CompletableFuture<>();
        Jobs.start(Thread.ofPlatform().daemon(), job, done);
        return done;
    }

    private static void pump(RawPeer from, RawPeer to, int index, Damage damage) throws InterruptedException {
        try (from;
                to) {
            to.write(ControlCodec.magic());
            for (int i = 0; ; i++) {
                byte[] frame = from.readFrame();
                if (i != index) {
                    to.write(frame);
                } else if (damage == Damage.SPLIT) {
                    for (byte one : frame) {
                        to.write(new byte[] {one});
                        Thread.sleep(1);
                    }
                } else if (damage == Damage.REPEAT) {
                    to.write(frame, frame);
                } else if (damage == Damage.TRUNCATE) {
                    byte[] shorter = Arrays.copyOf(frame, frame.length - 1);
                    shorter[4]--;
                    to.write(shorter);
                } else {
                    to.write(from.readFrame(), frame);
                }
            }
        } catch (IOException _) {
            // One end has closed, which closing both passes on.
        }
    }

    @Override
    public void close() throws IOException {
        front.close();
        for (RawPeer socket : sockets) {
            socket.close();
        }
        accepting.cancel(false);
    }
}
