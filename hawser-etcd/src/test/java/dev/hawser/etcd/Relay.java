package dev.hawser.etcd;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;

/** A way to etcd that can be cut while etcd itself runs on. */
final class Relay implements AutoCloseable {
    private static final InetAddress LOOPBACK = InetAddress.ofLiteral("127.0.0.1");

    private final ServerSocket server = new ServerSocket(0, 50, LOOPBACK);
    private final List<Socket> sockets = new ArrayList<>();
    private final int target;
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
        Socket etcd = new Socket(LOOPBACK, target);
        sockets.add(etcd);
        pump(client, etcd);
        pump(etcd, client);
    }

    private static void pump(Socket from, Socket to) {
        Thread.ofPlatform().daemon().start(() -> {
            try (from;
                    to) {
                to.setTcpNoDelay(true);
                from.getInputStream().transferTo(to.getOutputStream());
            } catch (IOException _) {
                // Either end has gone, and both are closed now.
            }
        });
    }
}
