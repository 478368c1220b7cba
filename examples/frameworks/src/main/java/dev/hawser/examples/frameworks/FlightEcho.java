package dev.hawser.examples.frameworks;

import dev.hawser.frameworks.HawserFlight;
import java.io.IOException;
import java.util.List;
import org.apache.arrow.flight.FlightClient;
import org.apache.arrow.flight.FlightServer;
import org.apache.arrow.flight.FlightStream;
import org.apache.arrow.flight.Location;
import org.apache.arrow.flight.NoOpFlightProducer;
import org.apache.arrow.flight.Ticket;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.util.AutoCloseables;
import org.apache.arrow.vector.VarBinaryVector;
import org.apache.arrow.vector.VectorSchemaRoot;

/** Arrow Flight: DoGet returns its ticket as a table of one cell. */
public final class FlightEcho implements Echo {
    private final BufferAllocator allocator = new RootAllocator();
    private final FlightServer server;
    private final FlightClient client;

    public FlightEcho(String host) throws IOException {
        server = HawserFlight.server(FlightServer.builder(allocator, Location.forGrpcInsecure(host, 0), new Producer()))
                .build()
                .start();
        client = HawserFlight.client(allocator, Location.forGrpcInsecure(host, server.getPort()));
    }

    @Override
    public byte[] apply(byte[] request) {
        FlightStream stream = client.getStream(new Ticket(request));
        try {
            byte[] cell = {};
            while (stream.next()) {
                cell = ((VarBinaryVector) stream.getRoot().getVector(0)).get(0);
            }
            return cell;
        } finally {
            AutoCloseables.closeNoChecked(stream);
        }
    }

    @Override
    public int port() {
        return server.getPort();
    }

    @Override
    public void close() {
        AutoCloseables.closeNoChecked(AutoCloseables.all(List.of(client, server, allocator)));
    }

    private final class Producer extends NoOpFlightProducer {
        @Override
        public void getStream(CallContext context, Ticket ticket, ServerStreamListener listener) {
            VarBinaryVector column = new VarBinaryVector("bytes", allocator);
            try (VectorSchemaRoot table = VectorSchemaRoot.of(column)) {
                column.setSafe(0, ticket.getBytes());
                table.setRowCount(1);
                listener.start(table);
                listener.putNext();
                listener.completed();
            }
        }
    }
}
