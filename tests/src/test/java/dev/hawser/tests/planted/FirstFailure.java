package dev.hawser.tests.planted;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.junit.jupiter.api.ClassOrderer;
import org.junit.jupiter.api.ClassOrdererContext;
import org.junit.platform.engine.DiscoverySelector;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs the simulator's tests, or those with the given ids, until one fails. Writes its id, name and reason to a file. */
public final class FirstFailure implements TestExecutionListener {
    static final int FAILED = 3;

    private final Path report;

    private FirstFailure(Path report) {
        this.report = report;
    }

    public static void main(String[] arguments) {
        List<? extends DiscoverySelector> selectors = arguments.length == 1
                ? List.of(DiscoverySelectors.selectPackage("dev.hawser.tests.sim"))
                : Arrays.stream(arguments)
                        .skip(1)
                        .map(DiscoverySelectors::selectUniqueId)
                        .toList();
        LauncherFactory.create()
                .execute(
                        LauncherDiscoveryRequestBuilder.request()
                                .selectors(selectors)
                                .configurationParameter(
                                        ClassOrderer.DEFAULT_ORDER_PROPERTY_NAME, LongestLast.class.getName())
                                .configurationParameter("junit.jupiter.execution.timeout.mode", "disabled")
                                .build(),
                        new FirstFailure(Path.of(arguments[0])));
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        if (result.getStatus() != TestExecutionResult.Status.FAILED) {
            return;
        }
        String name = test.getSource().orElse(null) instanceof MethodSource method
                ? method.getJavaClass().getSimpleName() + "." + method.getMethodName()
                : test.getDisplayName();
        String reason = String.valueOf(result.getThrowable().orElseThrow().getMessage())
                .strip()
                .replaceAll("\\s+", " ");
        try {
            Files.write(report, List.of(test.getUniqueId(), name, reason.substring(0, Math.min(reason.length(), 110))));
        } catch (IOException e) {
            e.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
        Runtime.getRuntime().halt(FAILED);
    }

    /** The tests of single behaviours are quick, and their names say more. */
    static final class LongestLast implements ClassOrderer {
        private static final List<String> LAST = List.of("SweepTest", "RandomRunsTest");

        @Override
        public void orderClasses(ClassOrdererContext context) {
            context.getClassDescriptors()
                    .sort(Comparator.comparing(
                            each -> each.getTestClass().getSimpleName(),
                            Comparator.<String>comparingInt(LAST::indexOf).thenComparing(Comparator.naturalOrder())));
        }
    }
}
