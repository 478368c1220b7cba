package dev.hawser.examples.blocks;

import dev.hawser.Client;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.MessageHandler;
import dev.hawser.Node;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;

/**
 * One replica. A block is written once, and is a file. A put is answered when every replica has the block, so it waits for a replica that is restarting, and any replica can answer a get.
 */
public final class BlockServer {
    private final Path folder;
    private final List<Client> others = new ArrayList<>();

    private BlockServer(Path folder) {
        this.folder = folder;
    }

    /** Serves clients on one address and the other replicas on another, until the node closes. */
    public static void start(Node node, Path folder, String forClients, String forReplicas, List<String> otherReplicas)
            throws HawserException {
        BlockServer server = new BlockServer(folder);
        for (String address : otherReplicas) {
            server.others.add(node.client(address));
        }
        // Copies have workers of their own, or two replicas whose workers all wait for each other would be stuck.
        MessageHandler copies = MessageHandler.onThreads(16, server::store);
        MessageHandler requests = MessageHandler.onThreads(64, server::serve);
        node.listen(forReplicas).onAccept(connection -> connection.onMessage(copies));
        node.listen(forClients).onAccept(connection -> connection.onMessage(requests));
    }

    private void serve(Message request) throws IOException, InterruptedException {
        if (request.getByte(0) == BlockStore.PUT) {
            for (Client other : others) {
                other.call(request.segment(), request.timeLeft());
            }
            store(request);
            return;
        }
        try {
            request.reply(Files.readAllBytes(fileOf(request)));
        } catch (NoSuchFileException _) {
            request.fail(BlockStore.NO_SUCH_BLOCK, "there is no block " + request.getLong(1));
        }
    }

    private void store(Message request) throws IOException, InterruptedException {
        Path draft = Files.createTempFile(folder, "draft", null);
        Files.write(draft, request.segment().asSlice(BlockStore.HEADER).toArray(ValueLayout.JAVA_BYTE));
        Files.move(draft, fileOf(request), StandardCopyOption.ATOMIC_MOVE);
        request.reply(MemorySegment.NULL);
    }

    private Path fileOf(Message request) {
        return folder.resolve(Long.toHexString(request.getLong(1)));
    }
}
