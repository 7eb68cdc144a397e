package lawtool

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/comity/comity/internal/spelling"
	"github.com/comity/comity/laws"
	"github.com/comity/comity/pkg/law"
	"github.com/comity/comity/pkg/term"
)

// Find returns path if it is a file, and otherwise the scenario files under it,
// in order. It passes over hidden ones. A folder with none is an error.
func Find(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return []string{path}, nil
	}
	var files []string
	// The separator makes the walk follow a path that is itself a link.
	root := path + string(filepath.Separator)
	err := filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || file == root:
			return err
		case strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return filepath.SkipDir
			}
		case !entry.IsDir() && strings.EqualFold(filepath.Ext(file), Extension):
			files = append(files, file)
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("there is no %s file under %s", Extension, path)
	}
	return files, err
}

// LoadLaw loads a law's file or, given a name with no dot or slash that is not
// a file's, a stock law.
func LoadLaw(source string) (*law.Law, error) {
	if info, err := os.Stat(source); err == nil && !info.IsDir() {
		return loadLawFile(source)
	}
	return loadLaw(".", source)
}

func loadLaw(dir, source string) (*law.Law, error) {
	if filepath.IsAbs(source) {
		return loadLawFile(source)
	}
	if strings.ContainsAny(source, `./\`) {
		return loadLawFile(filepath.Join(dir, source))
	}
	file, text, ok := laws.Stock(source)
	if !ok {
		return nil, fmt.Errorf("there is no stock law %.80q, and a file's name ends in .law%s", source, spelling.Hint(source, slices.Values(laws.Names())))
	}
	return law.Load(file, text)
}

func loadLawFile(file string) (*law.Law, error) {
	text, err := readUpTo(file, law.MaxLawSize)
	if err != nil {
		return nil, err
	}
	return law.Load(file, text)
}

// readUpTo reads just enough of a file to show that it is over a limit.
func readUpTo(file string, limit int64) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, limit+1))
}

// Test plays the scenarios in a file. If main is not nil, it takes the place of
// the file's first law. An error means that nothing could be played: it is a
// [law.Errors] if the file or one of its laws is at fault.
func Test(file string, main *law.Law) ([]Result, error) {
	text, err := readUpTo(file, MaxFileSize)
	if err != nil {
		return nil, err
	}
	s, err := parse(file, text)
	if err != nil {
		return nil, err
	}
	judges, err := s.judges(main)
	if err != nil {
		return nil, err
	}
	results := make([]Result, len(s.scenarios))
	for i, sc := range s.scenarios {
		results[i] = Result{file, sc.pos.Line, sc.name, play(judges, slices.Concat(s.setup, sc.lines))}
	}
	return results, nil
}

// judges loads the script's laws, and files them by name. The main one is also under "".
func (s *script) judges(main *law.Law) (map[string]*law.Judge, error) {
	judges := map[string]*law.Judge{}
	if len(s.laws) == 0 {
		if main == nil {
			return nil, s.errorAt(startOfFile, `no law is named: add a line such as "law my.law"`)
		}
		judges[main.Name] = main.NewJudge()
		judges[""] = judges[main.Name]
	}
	for i, l := range s.laws {
		loaded, err := s.load(l, main)
		if err != nil {
			return nil, err
		}
		if judges[loaded.Name] != nil {
			return nil, s.errorAt(l.pos, `there is already a law %s: add "as NAME" to give this one another name`, loaded.Name)
		}
		if judges[loaded.Name] = loaded.NewJudge(); i == 0 {
			judges[""], main = judges[loaded.Name], nil
		}
	}
	for _, j := range s.joins {
		if judges[j.law] == nil {
			return nil, s.errorAt(j.lawPos, `no "law" line gives a law %.80q%s`, j.law, spelling.Hint(j.law, maps.Keys(judges)))
		}
	}
	return judges, nil
}

// load loads one line's law, or its replacement. A replacement takes the name
// of the law that it replaces, as a new version would, since expectations and
// other agents know the community by that name.
func (s *script) load(l lawLine, replacement *law.Law) (*law.Law, error) {
	loaded, err := loadLaw(filepath.Dir(s.file), l.source)
	name := l.name
	switch _, inLaw := errors.AsType[law.Errors](err); {
	case replacement != nil:
		if name == "" && err == nil {
			name = loaded.Name
		}
		loaded = replacement
	case inLaw:
		return nil, err
	case err != nil:
		return nil, s.errorAt(l.pos, "%v", err)
	}
	if name == "" || name == loaded.Name {
		return loaded, nil
	}
	renamed, err := law.LoadAs(name, loaded.File, []byte(loaded.Text))
	if err != nil {
		return nil, s.errorAt(l.pos, "%.80q cannot name a law: use letters, digits, _, - and .", name)
	}
	return renamed, nil
}

func (s *script) errorAt(pos term.Pos, format string, args ...any) error {
	return law.Errors{{File: s.file, Line: pos.Line, Column: pos.Column, Msg: fmt.Sprintf(format, args...)}}
}
