package dev.hawser.internal.inspect;

import dev.hawser.ResourcesMXBean;
import java.io.IOException;
import java.net.ConnectException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SocketChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.util.List;

/** Asks another process of this machine about its nodes. */
public record InspectionClient(long pid) {
    private static final int MAX_ANSWER = 256 << 20;

    public List<ResourcesMXBean.Entry> resources() throws IOException {
        return ask(Exchange.RESOURCES).stream().skip(1).map(Exchange::entry).toList();
    }

    /** Returns what was released. */
    public String release(String id) throws IOException {
        return ask(Exchange.RELEASE, id).getFirst().getLast();
    }

    private List<List<String>> ask(String... request) throws IOException {
        if (ProcessHandle.of(pid).isEmpty()) {
            throw new IOException("there is no process " + pid);
        }
        List<List<String>> answer;
        try (SocketChannel channel = SocketChannel.open(StandardProtocolFamily.UNIX)) {
            SocketPlace place = SocketPlace.of(pid);
            place.check();
            Exchange exchange = new Exchange(channel, Ledgers.RELEASE_TIMEOUT.plusSeconds(5));
            if (!Files.exists(place.socket())) {
                throw new NoSuchFileException(place.socket().toString());
            }
            channel.connect(UnixDomainSocketAddress.of(place.socket()));
            exchange.write(List.of(List.of(request)));
            answer = exchange.read(MAX_ANSWER);
        } catch (NoSuchFileException | ConnectException e) {
            throw new IOException("process " + pid + " has no open Hawser node, or has the option inspect=false", e);
        } catch (AccessDeniedException e) {
            throw new IOException("process " + pid + " is another user's: run this as that user", e);
        } catch (IOException e) {
            throw new IOException("could not ask process " + pid + ": " + e.getMessage(), e);
        }
        if (answer.isEmpty() || !answer.getFirst().getFirst().equals(Exchange.OK)) {
            throw new IOException(
                    answer.isEmpty()
                            ? "process " + pid + " gave an empty answer"
                            : answer.getFirst().getLast());
        }
        return answer;
    }
}
