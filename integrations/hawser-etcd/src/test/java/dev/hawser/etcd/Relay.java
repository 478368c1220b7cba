package dev.hawser.etcd;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/** A way to etcd that can be cut while etcd itself runs on. */
final class Relay implements AutoCloseable {
    private static final InetAddress LOOPBACK = InetAddress.ofLiteral("127.0.0.1");

    private final ServerSocket server = new ServerSocket(0, 50, LOOPBACK);
    private final List<Socket> sockets = new ArrayList<>();
    private final int target;
    private final Set<Socket> clients = ConcurrentHashMap.newKeySet();
    private final Set<Socket> muted = ConcurrentHashMap.newKeySet();
    private Predicate<Socket> toMute = _ -> false;
    private boolean cut;

    Relay(int target) throws IOException {
        this.target = target;
        Thread.ofPlatform().daemon().start(this::serve);
    }

    int port() {
        return server.getLocalPort();
    }

    synchronized void cut() throws IOException {
        cut = true;
        for (Socket socket : sockets) {
            socket.close();
        }
        sockets.clear();
    }

    /** Drops the bytes of these clients' connections, present and future, in both directions. */
    synchronized void mute(Predicate<Socket> which) {
        toMute = which;
        clients.stream().filter(client -> !client.isClosed()).filter(which).forEach(muted::add);
    }

    synchronized void mend() {
        cut = false;
    }

    @Override
    public void close() throws IOException {
        server.close();
        cut();
    }

    private void serve() {
        while (!server.isClosed()) {
            try {
                admit(server.accept());
            } catch (IOException _) {
                // The relay or etcd has closed.
            }
        }
    }

    private synchronized void admit(Socket client) throws IOException {
        if (cut) {
            client.close();
            return;
        }
        sockets.add(client);
        Socket etcd;
        try {
            etcd = new Socket(LOOPBACK, target);
        } catch (IOException e) {
            client.close();
            throw e;
        }
        sockets.add(etcd);
        clients.add(client);
        if (toMute.test(client)) {
            muted.add(client);
        }
        pump(client, etcd, client);
        pump(etcd, client, client);
    }

    private void pump(Socket from, Socket to, Socket client) {
        Thread.ofPlatform().daemon().start(() -> {
            try (from;
                    to) {
                to.setTcpNoDelay(true);
                byte[] bytes = new byte[8192];
                for (int count; (count = from.getInputStream().read(bytes)) >= 0; ) {
                    if (!muted.contains(client)) {
                        to.getOutputStream().write(bytes, 0, count);
                    }
                }
            } catch (IOException _) {
                // Either end has gone, and both are closed now.
            }
        });
    }
}
