package dev.hawser.tests.connection;

import dev.hawser.Listener;
import dev.hawser.TransportMode;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Violation;
import java.io.DataInputStream;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.UUID;

/** A plain socket that speaks the wire protocol by hand, rightly or not. */
final class RawPeer implements AutoCloseable {
    private final Socket socket;
    private boolean magicRead;

    RawPeer(Socket socket) throws IOException {
        this.socket = socket;
        socket.setSoTimeout((int) Pair.PATIENCE.toMillis());
        socket.setTcpNoDelay(true);
    }

    RawPeer(Listener listener) throws IOException {
        this(new Socket(listener.address().getAddress(), listener.address().getPort()));
    }

    static byte[] hello(int version) {
        return ControlCodec.encode(new Control.Hello(
                version,
                version,
                1L << 40,
                TransportMode.TCP,
                1 << 20,
                1 << 20,
                4,
                1,
                7,
                new UUID(1, 2),
                0,
                new UUID(0, 0),
                "raw",
                ""));
    }

    static Control decode(byte[] frame) throws Violation {
        return ControlCodec.decode(MemorySegment.ofArray(frame), 0, frame.length);
    }

    void write(byte[]... parts) throws IOException {
        for (byte[] part : parts) {
            socket.getOutputStream().write(part);
        }
    }

    byte[] readFrame() throws IOException {
        DataInputStream in = new DataInputStream(socket.getInputStream());
        if (!magicRead) {
            in.readFully(new byte[ControlCodec.MAGIC_LENGTH]);
            magicRead = true;
        }
        byte[] header = new byte[Frames.HEADER];
        in.readFully(header);
        byte[] frame = Arrays.copyOf(
                header, ByteBuffer.wrap(header).order(ByteOrder.LITTLE_ENDIAN).getInt(4));
        in.readFully(frame, header.length, frame.length - header.length);
        return frame;
    }

    /** Reads on to the next frame of a type. */
    byte[] next(int type) throws IOException {
        while (true) {
            byte[] frame = readFrame();
            if (frame[0] == type) {
                return frame;
            }
        }
    }

    /** Reads on to the other end's CLOSE. */
    Control.Close farewell() throws IOException, Violation {
        while (true) {
            byte[] frame = readFrame();
            if (frame[0] > Frames.ASK && decode(frame) instanceof Control.Close close) {
                return close;
            }
        }
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
