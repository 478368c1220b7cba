package dev.hawser.tests.interop;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Gid;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.text.Addresses;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.HexFormat;

/** A simulated client of Ceph's wire, made by hand. */
public final class HandCeph {
    public final HandEnd end;

    private final Stage stage;
    private final StreamSocket socket;
    private final MemorySegment memory;

    public HandCeph(Stage stage) throws FabricException {
        this.stage = stage;
        end = HandEnd.on(stage, stage.clientHost);
        memory = end.own(end.fabric().allocate(8192)).segment();
        socket = end.own(end.fabric().connect(Addresses.parse(Stage.SERVER), null));
        stage.pause();
        socket.finishConnect();
    }

    public String record(int peerNumber) {
        return "0000:%08x:00000abc:%08x:00000000000000000000ffffc0000201\0"
                .formatted(end.queuePair.number(), peerNumber);
    }

    /** Writes in one piece, unless the peer has hung up. */
    public void write(byte[] bytes) {
        try {
            memory.copyFrom(MemorySegment.ofArray(bytes));
            socket.write(memory, 0, bytes.length);
        } catch (FabricException _) {
            // It has reset the connection.
        }
        stage.pause();
    }

    public void write(String text) {
        write(text.getBytes(US_ASCII));
    }

    /** Does the first two steps, and returns the server's record. */
    public String greet() throws FabricException {
        write(record(0));
        String answer =
                new String(memory.asSlice(0, socket.read(memory, 0, 8192)).toArray(ValueLayout.JAVA_BYTE), US_ASCII);
        end.connectTo(
                HexFormat.fromHexDigits(answer, 5, 13),
                HexFormat.fromHexDigits(answer, 14, 22),
                Gid.of(stage.serverHost.address()));
        return answer;
    }

    public String connect() throws FabricException {
        String answer = greet();
        write(record(HexFormat.fromHexDigits(answer, 5, 13)));
        return answer;
    }

    public void hangUp() throws FabricException {
        socket.close();
        stage.pause();
    }
}
