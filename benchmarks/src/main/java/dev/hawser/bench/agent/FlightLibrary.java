package dev.hawser.bench.agent;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.apache.arrow.flight.BackpressureStrategy;
import org.apache.arrow.flight.FlightClient;
import org.apache.arrow.flight.FlightGrpcUtils;
import org.apache.arrow.flight.FlightServer;
import org.apache.arrow.flight.FlightStream;
import org.apache.arrow.flight.Location;
import org.apache.arrow.flight.NoOpFlightProducer;
import org.apache.arrow.flight.Ticket;
import org.apache.arrow.flight.grpc.NettyClientBuilder;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.jspecify.annotations.Nullable;

/** Arrow Flight's DoGet: one stream of batches, each a column of numbers, written without Flight's copy. */
final class FlightLibrary extends NoOpFlightProducer implements Library {
    private static final long PATIENCE_MS = 60_000;

    private final NettyTransport transport;
    private final BufferAllocator allocator = new RootAllocator();
    private @Nullable FlightClient client;

    FlightLibrary(NettyTransport transport) {
        this.transport = transport;
    }

    @Override
    public int serve(InetAddress local) throws IOException {
        return FlightServer.builder(allocator, Location.forGrpcInsecure(local.getHostAddress(), 0), this)
                .transportHint("netty.channelType", transport.serverType())
                .transportHint("netty.bossEventLoopGroup", transport.loop())
                .transportHint("netty.workerEventLoopGroup", transport.loop())
                .build()
                .start()
                .getPort();
    }

    @Override
    public void dial(InetAddress from, InetSocketAddress server) {
        Location location = Location.forGrpcInsecure(server.getHostString(), server.getPort());
        client = FlightGrpcUtils.createFlightClient(
                allocator,
                new NettyClientBuilder(allocator, location)
                        .build()
                        .eventLoopGroup(transport.loop())
                        .channelType(transport.clientType(), InetSocketAddress.class)
                        .build());
    }

    @Override
    public Outcome run(String test, int size, long nanos) throws Exception {
        long startNs = System.nanoTime();
        int rows = size / Long.BYTES;
        Ticket ticket = new Ticket(ByteBuffer.allocate(Integer.BYTES + Long.BYTES)
                .putInt(rows)
                .putLong(nanos)
                .array());
        FlightStream stream = Objects.requireNonNull(client).getStream(ticket);
        long batches = 0;
        for (; stream.next(); batches++) {
            if (((BigIntVector) stream.getRoot().getVector(0)).get(rows - 1) != rows - 1) {
                throw new IllegalStateException("a batch has a wrong value");
            }
        }
        stream.close();
        transport.proof().run();
        return new Outcome(batches, System.nanoTime() - startNs);
    }

    @Override
    public void getStream(CallContext context, Ticket ticket, ServerStreamListener listener) {
        ByteBuffer request = ByteBuffer.wrap(ticket.getBytes());
        int rows = request.getInt();
        long endNs = System.nanoTime() + request.getLong();
        BackpressureStrategy room = new BackpressureStrategy.CallbackBackpressureStrategy();
        room.register(listener);
        listener.setUseZeroCopy(true);
        // gRPC reports room on the thread that called this.
        Thread.ofPlatform().daemon().start(() -> {
            BigIntVector column = new BigIntVector("numbers", allocator);
            try (VectorSchemaRoot table = VectorSchemaRoot.of(column)) {
                for (int row = 0; row < rows; row++) {
                    column.setSafe(row, row);
                }
                table.setRowCount(rows);
                listener.start(table);
                while (System.nanoTime() < endNs
                        && room.waitForListener(PATIENCE_MS) == BackpressureStrategy.WaitResult.READY) {
                    listener.putNext();
                }
                listener.completed();
            }
        });
    }
}
