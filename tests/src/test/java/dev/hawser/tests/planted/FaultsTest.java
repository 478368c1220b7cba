package dev.hawser.tests.planted;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class FaultsTest {
    @ParameterizedTest
    @MethodSource("dev.hawser.tests.planted.Faults#all")
    void eachFaultStillHasExactlyOnePlaceInTheEngineAndCompiles(Fault fault, @TempDir Path scratch) throws IOException {
        assertThat(fault.plant()).isNotEqualTo(Files.readString(fault.path()));
        assertThat(PlantFaults.compile(fault, scratch)).isDirectoryRecursivelyContaining("glob:**.class");
    }
}
