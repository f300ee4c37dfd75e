import java.io.IOException;
import org.apache.storm.multilang.JsonSerializer;
import org.apache.storm.multilang.NoOutputException;
import org.apache.storm.multilang.ShellMsg;

/**
 * Storm's serializer, but for its errors. Those quote a message that was cut short, and so would put part of a frame
 * or a feature in the worker's log and in Storm's UI.
 *
 * Submitting needs no JDK, so the compiled class is kept beside this file. After a change here, run:
 * javac --release 8 -proc:none -cp "$STORM_HOME/lib/*" DiscreetSerializer.java
 */
public class DiscreetSerializer extends JsonSerializer {
    private static final long serialVersionUID = 1;

    @Override
    public ShellMsg readShellMsg() throws IOException, NoOutputException {
        try {
            return super.readShellMsg();
        } catch (NoOutputException quoting) {
            throw new NoOutputException("The component's process has ended.\n");
        } catch (IOException quoting) {
            throw new IOException("The component's message cannot be read.");
        }
    }
}
