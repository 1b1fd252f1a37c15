package compiler

import (
	"path"
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/literal"

	"github.com/plan/plan/compiler/internal/source"
	"github.com/plan/plan/schema"
)

// An omissionSearch tells a resource that was removed from one whose file was not read.
// It goes by syntax: a file that is no part of the spec cannot be evaluated with it.
type omissionSearch struct {
	model *schema.Model
	files *source.Files
	// recorded holds the file that each recorded resource came from, by address.
	recorded map[string]string
	read     map[string]bool
	// inSpec holds the addresses of the model's resources and stacks.
	inSpec map[string]bool
	unread map[string]*unreadFile // nil for a file that does not exist
	beside []*unreadFile
}

// An unreadFile is a file that exists and is not part of the spec.
type unreadFile struct {
	source.Outline
	declarations
	// separate says that it belongs to another stack, or to another version of this one.
	separate bool
}

// omitted implements [schema.Origin.Omitted].
func omitted(model *schema.Model, files *source.Files, recorded map[string]string) map[string]string {
	s := &omissionSearch{model: model, files: files, read: files.Read(), inSpec: map[string]bool{}, unread: map[string]*unreadFile{}}
	s.recorded = fromPresentRoot(model, recorded)
	for address := range model.Resources {
		for ; address != ""; address = schema.Parent(address) {
			s.inSpec[address] = true
		}
	}
	for _, name := range files.Beside() {
		if file := s.unreadFile(name); file != nil {
			s.beside = append(s.beside, file)
		}
	}
	found := map[string]string{}
	for address := range recorded {
		if model.Resources[address] == nil {
			found[address] = s.fileOf(address)
		}
	}
	return found
}

// fromPresentRoot returns the recorded files as they are named now. Without a module, names
// start at the folder that holds all the files, which lies deeper once some are left out.
func fromPresentRoot(model *schema.Model, recorded map[string]string) map[string]string {
	files, root := make(map[string]string, len(recorded)), ""
	for _, address := range schema.SortedKeys(recorded) {
		files[address], _ = schema.SplitSource(recorded[address])
		if resource := model.Resources[address]; resource != nil {
			now, _ := schema.SplitSource(resource.Source)
			if folder, deeper := strings.CutSuffix(files[address], "/"+now); deeper {
				root = folder + "/"
			}
		}
	}
	for address, file := range files {
		if inside, ok := strings.CutPrefix(file, root); ok {
			files[address] = inside
		} else {
			files[address] = strings.Repeat("../", strings.Count(root, "/")) + file
		}
	}
	return files
}

// fileOf returns the unread file that still declares a resource, or "".
func (s *omissionSearch) fileOf(address string) string {
	name := s.recorded[address]
	if strings.HasPrefix(name, "../") && !s.read[name] {
		return name // it lies outside what may be read, so nothing shows that the resource has left it
	}
	if file := s.unreadFile(name); file != nil && s.isPart(file) && s.mayStillDeclare(file, address) {
		return name
	}
	// The block may have moved since it was recorded. Where a folder has several specs, nothing says whose a part is.
	if slices.ContainsFunc(s.beside, func(file *unreadFile) bool { return file.separate && isSpec(file.Fields) }) {
		return ""
	}
	for _, file := range s.beside {
		leftOutOnPurpose := file.Conditional || file.Ignored
		if !file.namesStack && !leftOutOnPurpose && file.declares(address, s.inSpec) {
			return file.Name
		}
	}
	return ""
}

// mayStillDeclare judges the file that a resource was recorded from.
func (s *omissionSearch) mayStillDeclare(file *unreadFile, address string) bool {
	if file.Damaged || file.declares(address, s.inSpec) {
		return true
	}
	isTemplate := schema.Parent(address) != "" && !slices.Contains(s.beside, file)
	misspelt := len(file.Fields) > 0 && !slices.Contains(file.Fields, "resources") && slices.Contains(s.beside, file)
	if misspelt || isTemplate {
		return misspelt
	}
	return file.embeds || len(file.computed) > 0 || file.keeps(address)
}

func (s *omissionSearch) unreadFile(name string) *unreadFile {
	if file, known := s.unread[name]; known || s.read[name] || name == "" {
		return file
	}
	s.unread[name] = nil
	if outline, exists := s.files.Outline(name); exists {
		file := &unreadFile{Outline: outline, declarations: declarationsIn(outline.Decls)}
		file.separate = s.isSeparate(file)
		s.unread[name] = file
	}
	return s.unread[name]
}

func (s *omissionSearch) isSeparate(file *unreadFile) bool {
	if file.stack != "" && file.stack != s.model.Stack {
		return true
	}
	for address := range file.whole {
		if s.model.Resources[address] != nil && !file.Conditional {
			return true // the parts of one spec do not repeat each other
		}
	}
	if !file.namesStack {
		return false
	}
	// A file that names the stack can be a whole spec. It is a part if it has been applied beside one of these.
	var own []ast.Decl
	for _, syntax := range s.files.Own() {
		own = append(own, syntax.Decls...)
	}
	repeatsLoop := slices.ContainsFunc(declarationsIn(own).computed, func(label string) bool { return slices.Contains(file.computed, label) })
	for _, name := range s.recorded {
		if s.read[name] {
			return repeatsLoop
		}
	}
	return repeatsLoop || !s.sharesPackage(file)
}

// isPart reports whether the file that a resource was recorded from belongs with those that were read.
func (s *omissionSearch) isPart(file *unreadFile) bool {
	if !file.separate {
		return true
	}
	return !file.namesStack && s.sharesPackage(file)
}

func (s *omissionSearch) sharesPackage(file *unreadFile) bool {
	return file.Package != "" && slices.ContainsFunc(s.files.Own(), func(syntax *ast.File) bool {
		return syntax.PackageName() == file.Package && path.Dir(syntax.Filename) == path.Dir("/"+file.Name)
	})
}

// declarations are what the syntax of a file says of a spec.
type declarations struct {
	namesStack bool
	stack      string // where it is plain text
	// whole holds the addresses that are given a kind or an expression, and not just some more fields.
	whole map[string]bool
	// computed holds the text of each computed key of resources.
	computed []string
	// embeds says that resources may also come from an expression.
	embeds bool
}

func declarationsIn(decls []ast.Decl) declarations {
	d := declarations{whole: map[string]bool{}}
	fields, embeds := source.FieldsIn(decls)
	d.embeds = embeds
	for _, field := range fields {
		switch labelOf(field.Label) {
		case "stack":
			d.namesStack = true
			if text, ok := field.Value.(*ast.BasicLit); ok {
				d.stack, _ = literal.Unquote(text.Value) // "" for what is not text
			}
		case "resources":
			d.addMembers("", field.Value)
		}
	}
	return d
}

func (d *declarations) addMembers(prefix string, resources ast.Expr) {
	members, embeds := source.FieldsIn([]ast.Decl{&ast.EmbedDecl{Expr: resources}})
	d.embeds = d.embeds || embeds
	for _, member := range members {
		key := labelOf(member.Label)
		if key == "" {
			d.addComputed(member.Label)
			continue
		}
		fields, embeds := source.FieldsIn([]ast.Decl{&ast.EmbedDecl{Expr: member.Value}})
		if embeds {
			d.whole[prefix+key] = true
		}
		for _, field := range fields {
			switch labelOf(field.Label) {
			case "kind":
				d.whole[prefix+key] = true
			case "resources":
				d.addMembers(prefix+key+"/", field.Value)
			}
		}
	}
}

func (d *declarations) addComputed(label ast.Label) {
	if _, pattern := label.(*ast.ListLit); pattern {
		return
	}
	var text strings.Builder
	ast.Walk(label, func(node ast.Node) bool {
		if piece, ok := node.(*ast.BasicLit); ok {
			text.WriteString(piece.Value)
		}
		return true
	}, nil)
	d.computed = append(d.computed, text.String())
}

// declares reports whether a resource is written out, or a stack around it that the spec lacks.
func (d *declarations) declares(address string, inSpec map[string]bool) bool {
	for ; address != "" && !inSpec[address]; address = schema.Parent(address) {
		if d.whole[address] {
			return true
		}
	}
	return false
}

// keeps reports whether the stack around a resource is written out, so that the resource may come from its template.
func (d *declarations) keeps(address string) bool { return d.whole[schema.Parent(address)] }
