package dev.hawser.tests.connection;

import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Frames;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;

/** A relay on loopback for one connection. It records every frame, and changes the one with a given index. */
final class Tamperer implements AutoCloseable {
    enum Change {
        FLIP_HEADER,
        FLIP_BODY,
        FLIP_END,
        REPEAT,
        /** Sends the next frame first. */
        REORDER,
        DROP,
        /** Sends the last frame of the other direction instead. */
        REFLECT,
        /** Sends the frame that had this place in an earlier connection. */
        TRANSPLANT,
        CUT,
        ASK_FOR_CLEAR
    }

    private static final int HELLO_FEATURES = ControlCodec.HEADER + 2 * Short.BYTES;

    private final Change change;
    private final boolean strikesToServer;
    private final int target;
    private final Tamperer earlier;
    private final List<byte[]> toServer = new CopyOnWriteArrayList<>();
    private final List<byte[]> toClient = new CopyOnWriteArrayList<>();
    private final ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
    private final Socket far = new Socket();

    Tamperer(Change change, boolean toServer, int index, Tamperer earlier) throws IOException {
        this.change = change;
        this.strikesToServer = toServer;
        this.target = index;
        this.earlier = earlier;
    }

    /** Returns the address to dial. */
    InetSocketAddress start(InetSocketAddress server) throws IOException {
        far.connect(server);
        far.setTcpNoDelay(true);
        Thread.startVirtualThread(() -> {
            try (Socket near = listener.accept()) {
                near.setTcpNoDelay(true);
                Thread.startVirtualThread(() -> pump(far, near, false));
                pump(near, far, true);
            } catch (IOException _) {
                // The test has closed the relay.
            }
        });
        return (InetSocketAddress) listener.getLocalSocketAddress();
    }

    List<byte[]> frames(boolean directionToServer) {
        return directionToServer ? toServer : toClient;
    }

    boolean hasSeen(byte[] text) {
        return Stream.concat(toServer.stream(), toClient.stream())
                .anyMatch(frame -> new String(frame, StandardCharsets.ISO_8859_1)
                        .contains(new String(text, StandardCharsets.ISO_8859_1)));
    }

    /** Returns whether the client sent a long frame, which must be data, as the changed frame or after it. */
    boolean struckBeforeLongest() {
        return toServer.stream().skip(target).anyMatch(frame -> frame.length > 500);
    }

    private void pump(Socket from, Socket to, boolean directionToServer) {
        try (from;
                to) {
            DataInputStream in = new DataInputStream(from.getInputStream());
            OutputStream out = to.getOutputStream();
            out.write(in.readNBytes(ControlCodec.MAGIC_LENGTH));
            while (true) {
                int index = frames(directionToServer).size();
                byte[] frame = read(in, directionToServer);
                if (index != target || directionToServer != strikesToServer) {
                    out.write(frame);
                    continue;
                }
                switch (change) {
                    case FLIP_HEADER -> out.write(flipped(frame, 1, 1));
                    case FLIP_BODY -> out.write(flipped(frame, Frames.HEADER, 1));
                    case FLIP_END -> out.write(flipped(frame, frame.length - 1, 1));
                    case ASK_FOR_CLEAR -> out.write(flipped(frame, HELLO_FEATURES, (int) Control.Hello.CLEAR));
                    case REPEAT ->
                        out.write(ByteBuffer.allocate(2 * frame.length)
                                .put(frame)
                                .put(frame)
                                .array());
                    case REORDER -> {
                        out.write(read(in, directionToServer));
                        out.write(frame);
                    }
                    case DROP -> {}
                    case REFLECT ->
                        out.write(
                                frames(!directionToServer).isEmpty()
                                        ? new byte[Frames.HEADER]
                                        : frames(!directionToServer).getLast());
                    case TRANSPLANT ->
                        out.write(earlier.frames(directionToServer).get(index));
                    case CUT -> {
                        return;
                    }
                }
            }
        } catch (IOException _) {
            // Either end has gone.
        }
    }

    private byte[] read(DataInputStream in, boolean directionToServer) throws IOException {
        byte[] header = new byte[Frames.HEADER];
        in.readFully(header);
        byte[] frame = Arrays.copyOf(
                header, ByteBuffer.wrap(header).order(ByteOrder.LITTLE_ENDIAN).getInt(Integer.BYTES));
        in.readFully(frame, Frames.HEADER, frame.length - Frames.HEADER);
        frames(directionToServer).add(frame);
        return frame;
    }

    private static byte[] flipped(byte[] frame, int at, int bits) {
        byte[] changed = frame.clone();
        changed[at] ^= (byte) bits;
        return changed;
    }

    @Override
    public void close() throws IOException {
        listener.close();
        far.close();
    }
}
