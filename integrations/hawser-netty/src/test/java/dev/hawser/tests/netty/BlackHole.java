package dev.hawser.tests.netty;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.util.ArrayList;
import java.util.List;

/** A loopback port on which a connect gets no answer, because its backlog is full. */
final class BlackHole implements AutoCloseable {
    private final ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
    private final List<Socket> fillers = new ArrayList<>();

    BlackHole() throws IOException {
        try {
            while (fillers.size() < 100) {
                fillers.add(new Socket());
                fillers.getLast().connect(address(), 300);
            }
            throw new AssertionError("the backlog does not fill");
        } catch (SocketTimeoutException _) {
            fillers.removeLast().close();
        }
    }

    InetSocketAddress address() {
        return (InetSocketAddress) listener.getLocalSocketAddress();
    }

    @Override
    public void close() throws IOException {
        for (Socket filler : fillers) {
            filler.close();
        }
        listener.close();
    }
}
