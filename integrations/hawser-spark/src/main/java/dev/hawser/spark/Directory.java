package dev.hawser.spark;

import java.security.SecureRandom;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.apache.spark.rpc.RpcAddress;
import org.apache.spark.rpc.RpcCallContext;
import org.apache.spark.rpc.RpcEndpoint;
import org.apache.spark.rpc.RpcEnv;
import scala.PartialFunction;
import scala.runtime.BoxedUnit;

/**
 * The driver's list of the executors' ports, which they reach through Spark's RPC. Questions and answers hold only the JDK's classes, since the threads that decode them may not see this jar. Thread-safe.
 */
final class Directory implements RpcEndpoint {
    static final String NAME = "hawser-shuffle";

    /** {@code [TOKEN]} is answered with the application's random bytes. */
    static final String TOKEN = "token";

    /** {@code [PUBLISH, executor, port]} holds until that executor's connection to the driver ends. */
    static final String PUBLISH = "publish";

    /** {@code [FIND, executor, serial]} is answered with {@code [serial, executors in all, ports]}: the port of that executor, and of all that came after the serial. */
    static final String FIND = "find";

    private record Entry(String executor, int port, RpcAddress sender) {}

    private final RpcEnv rpc;
    private final byte[] token = new byte[32];
    private final NavigableMap<Long, Entry> bySerial = new TreeMap<>();
    private long serial;

    Directory(RpcEnv rpc) {
        this.rpc = rpc;
        new SecureRandom().nextBytes(token);
    }

    /** The directory ends with the RPC environment. */
    static void start(RpcEnv rpc) {
        rpc.setupEndpoint(NAME, new Directory(rpc));
    }

    synchronized Object answer(List<?> question, RpcAddress sender) {
        return switch ((String) question.getFirst()) {
            case TOKEN -> token;
            case PUBLISH -> {
                onDisconnected(sender);
                bySerial.put(++serial, new Entry((String) question.get(1), (Integer) question.get(2), sender));
                yield true;
            }
            case FIND -> {
                Map<String, Integer> ports = new HashMap<>();
                bySerial.forEach((added, entry) -> {
                    if (added > (Long) question.get(2) || entry.executor.equals(question.get(1))) {
                        ports.put(entry.executor, entry.port);
                    }
                });
                yield List.of(serial, bySerial.size(), ports);
            }
            default ->
                throw new IllegalArgumentException(
                        "the driver and this executor have different versions of hawser-spark");
        };
    }

    @Override
    public synchronized void onDisconnected(RpcAddress address) {
        bySerial.values().removeIf(entry -> entry.sender.equals(address));
    }

    @Override
    public RpcEnv rpcEnv() {
        return rpc;
    }

    @Override
    public PartialFunction<Object, BoxedUnit> receiveAndReply(RpcCallContext call) {
        return PartialFunction.fromFunction(question -> {
            call.reply(answer((List<?>) question, call.senderAddress()));
            return BoxedUnit.UNIT;
        });
    }
}
