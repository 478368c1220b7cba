package dev.hawser.cli;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Options;
import java.io.IOException;

/** A command's node and its one connection. Unless {@link #finish} was reached, the peer sees an error. */
final class Session implements AutoCloseable {
    private interface Opener {
        Connection open(Node node) throws HawserException, InterruptedException;
    }

    private final Node node;
    private final Connection connection;
    private final Report report;

    private Session(Node node, Connection connection, Report report) {
        this.node = node;
        this.connection = connection;
        this.report = report;
        report.transport(connection.transport());
    }

    static Session dial(Options options, String address, Report report) throws HawserException, InterruptedException {
        return open(options, report, node -> node.connect(address));
    }

    static Session acceptOne(Options options, String address, Report report)
            throws HawserException, InterruptedException {
        return open(options, report, node -> {
            try (Listener listener = node.listen(address)) {
                Terminal.listening(listener.address());
                return listener.accept();
            }
        });
    }

    private static Session open(Options options, Report report, Opener opener)
            throws HawserException, InterruptedException {
        Node node = Node.open(options);
        try {
            return new Session(node, opener.open(node), report);
        } catch (Throwable e) {
            node.close();
            throw e;
        }
    }

    Node node() {
        return node;
    }

    Connection connection() {
        return connection;
    }

    /** Closes in good order, and throws unless the peer confirmed everything. */
    void finish() throws IOException, InterruptedException {
        Futures.await(connection.closeAsync());
        report.transport(connection.transport());
        report.carried(connection::count);
        Ledger.closeAndReport(node, report);
    }

    @Override
    public void close() {
        // Closing the node would close the connection gracefully, and after a failure the peer would take a truncated
        // stream for a complete one.
        connection.abort();
        node.close();
    }
}
