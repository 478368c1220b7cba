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
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Asks another process of this machine about its nodes. A process may have loaded Hawser several times. The ids of its
 * second copy's entries then begin with "2:", and so on.
 */
public record InspectionClient(long pid) {
    private static final int MAX_ANSWER = 256 << 20;
    private static final Pattern COPY = Pattern.compile("\\s*([1-9][0-9]?):(.*)");

    public List<ResourcesMXBean.Entry> resources() throws IOException {
        List<ResourcesMXBean.Entry> all = new ArrayList<>();
        boolean answered = false;
        for (int copy = 1; copy <= SocketFolder.MAX_COPIES; copy++) {
            List<List<String>> answer = ask(copy, Exchange.RESOURCES);
            String prefix = copy == 1 ? "" : copy + ":";
            answer.stream().skip(1).forEach(fields -> all.add(Exchange.entry(prefix, fields)));
            answered |= !answer.isEmpty();
        }
        if (!answered) {
            throw noNode();
        }
        return all;
    }

    /** Returns what was released. */
    public String release(String id) throws IOException {
        Matcher copy = COPY.matcher(id);
        List<List<String>> answer = copy.matches()
                ? ask(Integer.parseInt(copy.group(1)), Exchange.RELEASE, copy.group(2))
                : ask(1, Exchange.RELEASE, id);
        if (answer.isEmpty()) {
            throw noNode();
        }
        return answer.getFirst().getLast();
    }

    private IOException noNode() {
        return new IOException("process " + pid + " has no open Hawser node, or has the option inspect=false");
    }

    /** Returns an empty list if the process has no such copy of Hawser. */
    private List<List<String>> ask(int copy, String... request) throws IOException {
        if (ProcessHandle.of(pid).isEmpty()) {
            throw new IOException("there is no process " + pid);
        }
        List<List<String>> answer;
        try (SocketChannel channel = SocketChannel.open(StandardProtocolFamily.UNIX)) {
            SocketFolder place = SocketFolder.of(pid);
            place.check();
            Exchange exchange = new Exchange(channel, Ledgers.RELEASE_TIMEOUT.plusSeconds(5));
            if (!Files.exists(place.socket(copy))) {
                return List.of();
            }
            channel.connect(UnixDomainSocketAddress.of(place.socket(copy)));
            exchange.write(List.of(List.of(request)));
            answer = exchange.read(MAX_ANSWER);
        } catch (NoSuchFileException | ConnectException _) {
            return List.of();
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
